"""Compress a large corpus's features, for a model's memory. A small corpus gets an empty file."""

from .. import layout, storage
from ..encoding.features import load_features
from ..encoding.index import EXACT, compress, save_index
from ..params import Params


def main(params: Params, name: str) -> None:
    index = None
    if len(storage.load(layout.source(name), "source")["sentences"]) > EXACT:
        index = compress(load_features(layout.features("captions", name)).vectors)
    save_index(layout.index(name), index)
