"""Figure 3: an evaluation's best, worst and random items, with other evaluations' captions."""

from collections.abc import Collection, Iterable

from ..entries import ReportParams
from ..reading.dataset import sample_items
from ..reading.rows import ItemId
from .evaluation import Evaluation

BESIDE = 7  # other evaluations on one card. A study has dozens
RIVALS = 4  # places that other models in its language keep, however many languages there are


def examples(
    subject: Evaluation, pictured: Collection[ItemId], report: ReportParams
) -> dict[str, list[ItemId]]:
    """No item comes twice. Without references there are random ones alone.

    The best and worst are of all the items, whether or not they have a thumbnail.
    """
    left, chosen = list(subject.items), {}
    if "CIDEr" in subject.metrics:
        count = min(report.examples, len(left) // 2)
        for title, sign in (("Best", -1), ("Worst", 1)):
            left.sort(key=lambda item: (sign * subject.items[item]["CIDEr"], item not in pictured))
            chosen[title], left = left[:count], left[count:]
    left = [item for item in left if item in pictured] or left
    chosen["Random"] = sample_items(left, report.seed, report.examples)
    return {title: items for title, items in chosen.items() if items}


def beside(subject: Evaluation, every: Iterable[Evaluation]) -> list[Evaluation]:
    """Other models in its language, best first; its own model in others; then the rest."""
    own = subject.entry
    others = [e for e in every if e.entry.dataset == own.dataset and e is not subject]
    rivals = [e for e in others if e.entry.lang == own.lang]
    rivals.sort(key=lambda e: (e.entry.references != own.references, -e.metrics.get("CIDEr", 0)))
    foreign = [e for e in others if e.entry.lang != own.lang]
    foreign.sort(key=lambda e: e.entry.model != own.model)
    translations = sum(e.entry.model == own.model for e in foreign)
    return [*rivals[: max(RIVALS, BESIDE - translations)], *foreign][:BESIDE]
