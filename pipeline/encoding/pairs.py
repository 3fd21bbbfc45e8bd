"""Pictures or videos with their captions: a folder that training needs nothing else beside."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .. import storage
from ..text.row import Row
from .features import Features, load_features, save_features


@dataclass(frozen=True)
class Pairs:
    features: Features
    captions: dict[str, list[list[str]]]  # by language: each item's, in the order of `features`
    rows: Sequence[Row] = ()  # each item's values of the predicted columns, or none at all

    @property
    def texts(self) -> dict[str, list[str]]:
        return {lang: [t for item in items for t in item] for lang, items in self.captions.items()}


def select_items(features: Features, ids: Sequence[str | int]) -> Features:
    position = {item: index for index, item in enumerate(features.ids)}
    rows, items = [position[item] for item in ids], features.per_item()
    return replace(
        features,
        ids=list(ids),
        hashes=[features.hashes[row] for row in rows],
        counts=features.counts[rows],
        vectors=np.concatenate([items[row] for row in rows]),
    )


def save_pairs(folder: Path, pairs: Pairs) -> None:
    with storage.atomic(folder) as scratch:
        rows = {"rows": pairs.rows} if any(pairs.rows) else {}
        storage.save(scratch / "captions.json", "pairs", captions=pairs.captions, **rows)
        save_features(scratch / "features.h5", pairs.features)


def load_pairs(folder: Path) -> Pairs:
    stored = storage.load(folder / "captions.json", "pairs")
    return Pairs(load_features(folder / "features.h5"), stored["captions"], stored.get("rows", ()))
