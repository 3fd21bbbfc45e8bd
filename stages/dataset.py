"""List a data set's ids and files."""

from pipeline import layout, storage
from pipeline.params import Params
from pipeline.reading.dataset import list_dataset
from pipeline.stage import run_stage


def main(params: Params, name: str) -> None:
    items = list_dataset(params.datasets[name])
    storage.save(layout.dataset(name), "dataset", items=list(items.items()))


if __name__ == "__main__":
    run_stage(main)
