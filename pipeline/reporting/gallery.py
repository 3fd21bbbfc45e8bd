"""Figure 3: an evaluation's best, worst and random items, with other evaluations' captions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..entries import EvaluationParams, ReportParams
from ..reading.dataset import sample_items
from ..reading.rows import ItemId

BESIDE = 8  # evaluations on one card. A study has dozens


@dataclass(frozen=True)
class Evaluation:
    name: str
    entry: EvaluationParams
    metrics: dict[str, Any]
    # Each has a caption, references, CIDEr, concepts, nearest and confidence, or some of them.
    items: dict[ItemId, dict[str, Any]]


@dataclass(frozen=True)
class Card:
    item: ItemId
    thumbnail: str | None
    evaluations: list[Evaluation]  # the gallery's own first


def gallery(
    subject: Evaluation,
    every: list[Evaluation],
    thumbnails: Mapping[ItemId, str],
    report: ReportParams,
) -> dict[str, list[Card]]:
    """No item comes twice. Without references there are random ones alone."""
    left = [item for item in subject.items if item in thumbnails or not thumbnails]
    chosen = {}
    if "CIDEr" in subject.metrics:
        ranked = sorted(left, key=lambda item: -subject.items[item]["CIDEr"])
        count = min(report.examples, len(ranked) // 2)
        chosen = {"Best": ranked[:count], "Worst": ranked[::-1][:count]}
        left = ranked[count : len(ranked) - count]
    chosen["Random"] = sample_items(left, report.seed, report.examples)

    others = [e for e in every if e.entry.dataset == subject.entry.dataset and e is not subject]
    # Its model in other languages, then its language from other models, then the rest.
    others.sort(
        key=lambda e: (e.entry.model != subject.entry.model, e.entry.lang != subject.entry.lang)
    )
    shown = [subject, *others][:BESIDE]
    return {
        title: [Card(item, thumbnails.get(item), shown) for item in items]
        for title, items in chosen.items()
        if items
    }
