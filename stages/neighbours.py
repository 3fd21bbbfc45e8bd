"""Find each sentence's N nearest, for input augmentation."""

from pipeline import layout
from pipeline.encoding.features import load_features
from pipeline.encoding.neighbours import find_neighbours, save_neighbours
from pipeline.params import Params
from pipeline.stage import run_stage


def main(params: Params, name: str) -> None:
    entry = params.models[name]
    vectors = load_features(layout.features("captions", entry.corpus)).vectors
    count = params.methods[entry.method].neighbours
    save_neighbours(layout.neighbours(name), find_neighbours(vectors, count))


if __name__ == "__main__":
    run_stage(main)
