"""Which evaluation leads on each entry of references, and whether its lead could be chance.

Most of the spread of CIDEr lies between easy and hard items. Two separate intervals each hold that
spread, and so overlap where a lead is real. The differences, item by item, are free of it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ..errors import warn
from ..params import Params
from ..scoring.intervals import difference_interval
from .evaluation import Evaluation, Row, rows_of


class Difference:
    """Of mean CIDEr, with its 95% interval."""

    def __init__(self, by_item: np.ndarray) -> None:
        low, high = difference_interval(by_item)
        self.mean = float(by_item.mean())
        self.clear = low > 0 or high < 0
        self.interval = f"{low:z.1f} to {high:z.1f}" if np.isfinite(low) else "too few items"


def difference(row: Row, other: Row) -> Difference:
    return Difference(np.array([cider - other.ciders[item] for item, cider in row.ciders.items()]))


@dataclass(frozen=True)
class Ranking:
    """The rows that share an entry of references, and so a data set and a language."""

    references: str
    rows: list[Row]  # best first, but all that learnt from unlabelled pictures after the others
    compared: bool

    def verdicts(self) -> list[str]:
        """The leader against the runner-up, and the best with unlabelled pictures against it."""
        leader, *others = self.rows
        rivals = [next(rows) for _, rows in groupby(others, lambda row: row.unlabelled)]
        return [_verdict(*sorted([leader, row], key=_weakness)) for row in rivals if self.compared]


def rankings(params: Params, evaluations: Sequence[Evaluation]) -> Iterator[Ranking]:
    for references in dict.fromkeys(evaluation.entry.references for evaluation in evaluations):
        rivals = [e for e in evaluations if e.entry.references == references]
        rows = rows_of(params, rivals)
        truths = [{item: x["references"] for item, x in e.items.items()} for e in rivals]
        if alike := all(truth == truths[0] for truth in truths):
            rows.sort(key=lambda row: (row.unlabelled, _weakness(row)))
        else:
            warn(
                f"The evaluations on {references} are not compared, because their items or "
                "references differ. `multicap repro` brings them up to date."
            )
        yield Ranking(references, rows, alike and len(rows) > 1 and rows[0].has("CIDEr"))


def _weakness(row: Row) -> float:
    return -sum(row.ciders.values())


def _verdict(ahead: Row, behind: Row) -> str:
    first, second = (x.name + " (with unlabelled pictures)" * x.unlabelled for x in (ahead, behind))
    if ahead.ciders == behind.ciders:
        return f"{first} and {second} score the same."
    lead = difference(ahead, behind)
    sentence = f"{first} leads {second} by {lead.mean:.1f} CIDEr ({lead.interval})"
    if ahead.leaks:
        return f"{sentence}, which may come of its leak."
    return sentence + (", a clear lead." if lead.clear else ", which may be chance.")
