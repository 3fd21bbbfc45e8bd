"""Copy the starter's photographs out of scikit-image."""

from pipeline import layout
from pipeline.params import Params
from pipeline.reading.samples import copy_samples
from pipeline.stage import run_stage


def main(params: Params, name: str) -> None:
    copy_samples(params.samples[name], layout.samples(name))


if __name__ == "__main__":
    run_stage(main)
