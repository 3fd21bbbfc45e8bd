"""Join a data set's features, or a sample of them, with their captions."""

from .. import layout
from ..encoding.features import load_features
from ..encoding.pairs import Pairs, save_pairs, select_items
from ..params import Params
from ..reading.dataset import read_references, sample_items
from ..reading.values import rows_of_items


def main(params: Params, name: str) -> None:
    entry = params.pairs[name]
    features = load_features(layout.features("media", entry.dataset))
    items = sample_items(features.ids, entry.seed, entry.limit)
    captions = {
        lang: list(read_references(entry.captions(lang), features.ids, items).values())
        for lang in entry.languages
    }
    found = rows_of_items(entry.captions(entry.languages[0]), features.ids)
    rows = [found.get(item, {}) for item in items]
    save_pairs(layout.pairs(name), Pairs(select_items(features, items), captions, rows))
