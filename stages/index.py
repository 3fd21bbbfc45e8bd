"""Compress a large corpus's features, for a model's memory. A small corpus gets an empty file."""

from pipeline import layout, storage
from pipeline.encoding.features import load_features
from pipeline.encoding.index import EXACT, compress, save_index
from pipeline.params import Params
from pipeline.stage import run_stage


def main(params: Params, name: str) -> None:
    index = None
    if len(storage.load(layout.source(name), "source")["sentences"]) > EXACT:
        index = compress(load_features(layout.features("captions", name)).vectors)
    save_index(layout.index(name), index)


if __name__ == "__main__":
    run_stage(main)
