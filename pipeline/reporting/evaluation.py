"""An evaluation's scores and captions, and its row in `multicap results` and in the report."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean, stdev
from typing import Any

from .. import layout, storage
from ..entries import EvaluationParams
from ..params import Params
from ..reading.rows import ItemId
from ..scoring.columns import HEADER
from ..scoring.overlap import leaks
from .studies import evaluations_by_seeds

INTERVAL = "95% interval"  # of CIDEr; for several seeds, the mean of their bounds


@dataclass(frozen=True)
class Evaluation:
    name: str
    entry: EvaluationParams
    metrics: dict[str, Any]
    items: dict[
        ItemId, dict[str, Any]
    ]  # each has a `caption`, and `references` and `CIDEr` or None
    columns: list[list[str]] = field(default_factory=list)  # how right the predicted ones are


def load_exhibit(kind: str, name: str) -> dict[str, Any]:
    return storage.load(layout.exhibit(kind, name), kind)


def load_evaluation(params: Params, name: str) -> Evaluation:
    stored = load_exhibit("scores", name)
    items, columns = dict(stored["items"]), stored.get("columns", [])
    return Evaluation(name, params.evaluations[name], stored["metrics"], items, columns)


def column_scores(evaluations: Iterable[Evaluation]) -> list[list[str]]:
    """A table with its header, or no row at all."""
    rows = [[evaluation.name, *row] for evaluation in evaluations for row in evaluation.columns]
    return [["evaluation", *HEADER], *rows] if rows else []


class Row:
    """An evaluation, or several that differ only in their seeds."""

    def __init__(self, name: str, runs: list[Evaluation]) -> None:
        self.name, self.runs = name, runs
        self.label = f"{name} (seeds: {len(runs)})" if runs[1:] else name
        self.metrics = [run.metrics for run in runs]
        self.unlabelled = "unlabelled" in self.metrics[0]
        self.leaks = any(map(leaks, self.metrics))

    def has(self, key: str) -> bool:
        return all(key in metrics for metrics in self.metrics)

    def mean(self, key: str) -> float:
        return fmean(metrics[key] for metrics in self.metrics)

    def cell(self, key: str = INTERVAL) -> str:
        """The mean of the seeds ± their standard deviation."""
        if key == INTERVAL and self.has("CIDEr_low"):
            return f"{self.mean('CIDEr_low'):.1f} to {self.mean('CIDEr_high'):.1f}"
        if not self.has(key):
            return ""
        spread = f" ± {stdev(x[key] for x in self.metrics):.1f}" if self.runs[1:] else ""
        return f"{self.mean(key):.1f}{spread}"

    @cached_property
    def ciders(self) -> dict[ItemId, float]:
        """Each item's mean over the seeds. Empty without CIDEr."""
        items = self.runs[0].items if self.has("CIDEr") else {}
        return {item: fmean(run.items[item]["CIDEr"] for run in self.runs) for item in items}


def rows_of(params: Params, evaluations: Iterable[Evaluation]) -> list[Row]:
    named = {evaluation.name: evaluation for evaluation in evaluations}
    groups = evaluations_by_seeds(params, named)
    return [Row(label, [named[name] for name in names]) for label, names in groups.items()]
