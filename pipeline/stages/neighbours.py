"""Find each sentence's N nearest, for input augmentation."""

from .. import layout
from ..encoding.features import load_features
from ..encoding.neighbours import find_neighbours, save_neighbours
from ..params import Params


def main(params: Params, name: str) -> None:
    entry = params.models[name]
    vectors = load_features(layout.features("captions", entry.corpus)).vectors
    count = params.methods[entry.method].neighbours
    save_neighbours(layout.neighbours(name), find_neighbours(vectors, count))
