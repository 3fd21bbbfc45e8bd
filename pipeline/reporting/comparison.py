"""Which evaluation leads on each entry of references, and whether its lead could be chance.

Most of the spread of CIDEr lies between easy and hard items. Two separate intervals each hold that
spread, and so overlap where a lead is real. The differences, item by item, are free of it.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

import numpy as np

from ..errors import warn
from ..params import Params
from ..reading.rows import ItemId
from ..scoring.metrics import bootstrap_interval
from .caveats import has_leak, learnt_unlabelled
from .evaluation import Evaluation
from .studies import evaluations_by_seeds


@dataclass(frozen=True)
class Difference:
    """Of mean CIDEr, with its 95% interval from a paired bootstrap over the items."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, by_item: np.ndarray) -> "Difference":
        return cls(float(by_item.mean()), *map(float, bootstrap_interval(by_item)))

    def __neg__(self) -> "Difference":
        return Difference(-self.mean, -self.high, -self.low)

    @property
    def clear(self) -> bool:
        return self.low > 0 or self.high < 0

    @property
    def interval(self) -> str:
        return f"{self.low:z.1f} to {self.high:z.1f}"


@dataclass(frozen=True)
class Row:
    """An evaluation, or several that differ only in their seeds."""

    name: str
    runs: list[Evaluation]
    from_leader: Difference | None = None  # None for the leader, and where there is none

    @cached_property
    def ciders(self) -> dict[ItemId, float]:
        """Each item's mean over the seeds. Empty without CIDEr."""
        if not all("CIDEr" in run.metrics for run in self.runs):
            return {}
        return {i: fmean(run.items[i]["CIDEr"] for run in self.runs) for i in self.runs[0].items}

    def minus(self, other: "Row") -> Difference:
        return Difference.of(np.array([x - other.ciders[i] for i, x in self.ciders.items()]))

    @property
    def unlabelled(self) -> bool:
        return learnt_unlabelled(self.runs[0].metrics)

    @property
    def leaks(self) -> bool:
        return any(has_leak(run.metrics) for run in self.runs)


@dataclass(frozen=True)
class Ranking:
    """The rows that share an entry of references, and so a data set and a language."""

    references: str
    rows: list[Row]  # best first, but all that learnt from unlabelled pictures after the others

    @property
    def evaluations(self) -> list[Evaluation]:
        return [run for row in self.rows for run in row.runs]

    def verdicts(self) -> list[str]:
        """The leader against the runner-up, and the best with unlabelled pictures against it."""
        leader, *others = self.rows
        best: dict[bool, tuple[Row, Difference]] = {}
        for row in others:
            if row.from_leader:
                best.setdefault(row.unlabelled, (row, row.from_leader))
        return [
            _verdict(row, leader, gap) if gap.mean > 0 else _verdict(leader, row, -gap)
            for row, gap in best.values()
        ]


def rankings(params: Params, evaluations: Sequence[Evaluation]) -> list[Ranking]:
    by_references: dict[str, dict[str, Evaluation]] = defaultdict(dict)
    for evaluation in evaluations:
        by_references[evaluation.entry.references][evaluation.name] = evaluation
    found = []
    for references, named in by_references.items():
        groups = evaluations_by_seeds(params, named)
        rows = [Row(label, [named[name] for name in names]) for label, names in groups.items()]
        if _scored_alike([*named.values()]):
            rows = _ranked(rows)
        else:
            warn(
                f"The evaluations on {references} are not compared, because their items or "
                "references differ. `multicap repro` brings them up to date."
            )
        found.append(Ranking(references, rows))
    return found


def _scored_alike(evaluations: Sequence[Evaluation]) -> bool:
    first, *others = ({i: x["references"] for i, x in e.items.items()} for e in evaluations)
    return all(other == first for other in others)


def _ranked(rows: Sequence[Row]) -> list[Row]:
    leader, *others = sorted(rows, key=lambda row: (row.unlabelled, -sum(row.ciders.values())))
    if leader.ciders:
        others = [replace(row, from_leader=row.minus(leader)) for row in others]
    return [leader, *others]


def _verdict(ahead: Row, behind: Row, lead: Difference) -> str:
    first, second = (
        row.name + " (with unlabelled pictures)" * row.unlabelled for row in (ahead, behind)
    )
    if lead.low == lead.high == 0:
        return f"{first} and {second} score the same."
    sentence = f"{first} leads {second} by {lead.mean:.1f} CIDEr ({lead.interval})"
    sentence += ", a clear lead." if lead.clear else ", which may be chance."
    return sentence + f" A leak may flatter {ahead.name}." * ahead.leaks
