"""How an evaluation's CIDEr has changed since an earlier run of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ..reading.rows import ItemId
from ..scoring.cider import cider_scores
from ..scoring.words import to_words
from .comparison import Difference
from .evaluation import Evaluation


@dataclass(frozen=True)
class Change:
    before: float
    now: float
    difference: Difference
    items: int
    rewritten: bool  # whether any caption differs


def change(before: Sequence[Evaluation], now: Sequence[Evaluation]) -> Change | None:
    """Over the items whose references are the same, if two are. Each side has a run per seed.

    Both sides are scored anew: stored scores depend on the other items and on the tokenizer.
    """
    runs = [*before, *now]
    items = [
        item
        for item, fields in now[0].items.items()
        if all(run.items.get(item, {}).get("references") == fields["references"] for run in runs)
    ]
    if len(items) < 2:
        return None
    old, new = (side.mean(axis=0) for side in np.split(_ciders(runs, items), 2))
    rewritten = any(
        earlier.items[item]["caption"] != later.items[item]["caption"]
        for earlier, later in zip(before, now, strict=True)
        for item in items
    )
    return Change(old.mean(), new.mean(), Difference.of(new - old), len(items), rewritten)


def _ciders(runs: Sequence[Evaluation], items: Sequence[ItemId]) -> np.ndarray:
    """[runs, items]. All sentences are split into words at once, as that may start Java."""
    references = [runs[0].items[item]["references"] for item in items]
    sentences = [text for texts in references for text in texts]
    sentences += [run.items[item]["caption"] for run in runs for item in items]
    words = iter(to_words(sentences, runs[0].entry.lang))
    truth = [[*filter(None, islice(words, len(texts)))] for texts in references]
    return 100 * np.array([cider_scores(truth, [*islice(words, len(items))]) for _ in runs])
