"""An evaluation's scores and captions, as the stage `score` lays them aside."""

from dataclasses import dataclass
from typing import Any

from .. import layout, storage
from ..entries import EvaluationParams
from ..params import Params
from ..reading.rows import ItemId
from ..scoring.columns import HEADER

Items = dict[ItemId, dict[str, Any]]  # each has a `caption`, and `references` and `CIDEr` or None


@dataclass(frozen=True)
class Evaluation:
    name: str
    entry: EvaluationParams
    metrics: dict[str, Any]
    items: Items


def load_exhibit(kind: str, name: str) -> dict[str, Any]:
    return storage.load(layout.exhibit(kind, name), kind)


def column_scores(params: Params) -> list[list[str]]:
    """A table with its header, or no row at all."""
    names = [name for name in params.evaluations if layout.exhibit("scores", name).exists()]
    rows = [
        [name, *row] for name in names for row in load_exhibit("scores", name).get("columns", [])
    ]
    return [["evaluation", *HEADER], *rows] if rows else []


def load_evaluation(params: Params, name: str) -> Evaluation:
    stored = load_exhibit("scores", name)
    return Evaluation(name, params.evaluations[name], stored["metrics"], dict(stored["items"]))
