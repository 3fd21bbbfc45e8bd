"""Which evaluation leads on each entry of references, and whether its lead could be chance.

Most of the spread of CIDEr lies between easy and hard items. Two separate intervals each hold that
spread, and so overlap where a lead is real. The differences, item by item, are free of it.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from statistics import fmean

import numpy as np

from ..errors import warn
from ..params import Params
from ..reading.rows import ItemId
from ..scoring.intervals import difference_interval
from ..scoring.overlap import leaks
from .evaluation import Evaluation
from .studies import evaluations_by_seeds


class Difference:
    """Of mean CIDEr, with its 95% interval."""

    def __init__(self, by_item: np.ndarray) -> None:
        low, high = difference_interval(by_item)
        self.mean = float(by_item.mean())
        self.clear = low > 0 or high < 0
        self.interval = f"{low:z.1f} to {high:z.1f}" if np.isfinite(low) else "too few items"


class Row:
    """An evaluation, or several that differ only in their seeds."""

    def __init__(self, name: str, runs: list[Evaluation]) -> None:
        self.name, self.runs = name, runs
        self.metrics = [run.metrics for run in runs]
        self.unlabelled = "unlabelled" in self.metrics[0]
        self.leaks = any(map(leaks, self.metrics))

    @cached_property
    def ciders(self) -> dict[ItemId, float]:
        """Each item's mean over the seeds. Empty without CIDEr."""
        if not all("CIDEr" in metrics for metrics in self.metrics):
            return {}
        return {i: fmean(run.items[i]["CIDEr"] for run in self.runs) for i in self.runs[0].items}

    def minus(self, other: "Row") -> Difference:
        return Difference(np.array([x - other.ciders[i] for i, x in self.ciders.items()]))


@dataclass(frozen=True)
class Ranking:
    """The rows that share an entry of references, and so a data set and a language."""

    references: str
    rows: list[Row]  # best first, but all that learnt from unlabelled pictures after the others
    compared: bool

    @property
    def scores(self) -> dict[str, dict[str, float]]:
        return {run.name: run.metrics for row in self.rows for run in row.runs}

    def verdicts(self) -> list[str]:
        """The leader against the runner-up, and the best with unlabelled pictures against it."""
        leader, *others = self.rows
        rivals = [next(rows) for _, rows in groupby(others, lambda row: row.unlabelled)]
        return [_verdict(*sorted([leader, row], key=_weakness)) for row in rivals if self.compared]


def rankings(params: Params, evaluations: Sequence[Evaluation]) -> list[Ranking]:
    by_references: dict[str, dict[str, Evaluation]] = defaultdict(dict)
    for evaluation in evaluations:
        by_references[evaluation.entry.references][evaluation.name] = evaluation
    found = []
    for references, named in by_references.items():
        groups = evaluations_by_seeds(params, named)
        rows = [Row(label, [named[name] for name in names]) for label, names in groups.items()]
        truths = [{i: x["references"] for i, x in e.items.items()} for e in named.values()]
        if alike := all(truth == truths[0] for truth in truths):
            rows.sort(key=lambda row: (row.unlabelled, _weakness(row)))
        else:
            warn(
                f"The evaluations on {references} are not compared, because their items or "
                "references differ. `multicap repro` brings them up to date."
            )
        found.append(Ranking(references, rows, alike and len(rows) > 1 and bool(rows[0].ciders)))
    return found


def _weakness(row: Row) -> float:
    return -sum(row.ciders.values())


def _verdict(ahead: Row, behind: Row) -> str:
    first, second = (
        row.name + " (with unlabelled pictures)" * row.unlabelled for row in (ahead, behind)
    )
    if ahead.ciders == behind.ciders:
        return f"{first} and {second} score the same."
    lead = ahead.minus(behind)
    sentence = f"{first} leads {second} by {lead.mean:.1f} CIDEr ({lead.interval})"
    if ahead.leaks:
        return f"{sentence}, which may come of its leak."
    return sentence + (", a clear lead." if lead.clear else ", which may be chance.")
