"""How an evaluation's CIDEr has changed since an earlier run of it."""

from collections.abc import Sequence

import numpy as np

from ..scoring.cider import cider_scores
from ..scoring.words import tokenize
from .comparison import Difference
from .evaluation import Evaluation

COLUMNS = ("before", "now", "change", "95% interval", "verdict", "items")


def change(before: Sequence[Evaluation], now: Sequence[Evaluation]) -> list[str] | None:
    """The `COLUMNS`, over the items with the same references. Each side has a run per seed.

    Both sides are scored anew: stored scores depend on the other items and on the tokenizer.
    """
    runs = [*before, *now]
    references = {
        item: fields["references"]
        for item, fields in now[0].items.items()
        if all(run.items.get(item, {}).get("references") == fields["references"] for run in runs)
    }
    if len(references) < 2:
        return None
    captions = [{item: run.items[item]["caption"] for item in references} for run in runs]
    ciders = 100 * np.array(
        [cider_scores(*tokenize(own, references, now[0].entry.lang)) for own in captions]
    )
    old, new = (side.mean(axis=0) for side in np.split(ciders, 2))
    moved = Difference(new - old)
    verdict = ("higher" if moved.mean > 0 else "lower") if moved.clear else "may be chance"
    if captions[: len(before)] == captions[len(before) :]:
        verdict = "same captions"
    numbers = f"{old.mean():.1f}", f"{new.mean():.1f}", f"{moved.mean:+z.1f}"
    return [*numbers, moved.interval, verdict, str(len(references))]
