"""What a reader must know before trusting a score: leaks, skipped files, and extra pictures."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from ..scoring.overlap import UNUSUAL

Metrics = Mapping[str, Any]

# A metric, the percentage above which it is a leak, and what it is a percentage of.
LEAKS = (
    ("seen_items", 0, "of the scored items have an id that is also in the training data"),
    ("seen_references", UNUSUAL, "of the long references are in the training text"),
    ("seen_pictures", 0, "of the scored pictures are among the unlabelled ones"),
)


def learnt_unlabelled(metrics: Metrics) -> bool:
    return "unlabelled" in metrics


def has_leak(metrics: Metrics) -> bool:
    return any(_leaks(metrics))


def caveats(scores: Mapping[str, Metrics]) -> list[str]:
    """Each sentence once, after the names of the evaluations that it is true of."""
    names: dict[str, list[str]] = defaultdict(list)
    for name, metrics in scores.items():
        for sentence in (*_leaks(metrics), *_others(metrics)):
            names[sentence].append(name)
    return [
        f"{'Each evaluation' if len(found) == len(scores) > 1 else ', '.join(found)}: {sentence}"
        for sentence, found in names.items()
    ]


def _leaks(metrics: Metrics) -> Iterator[str]:
    for key, usual, meaning in LEAKS:
        if metrics.get(key, 0) > usual:
            yield f"{metrics[key]:g}% {meaning}. Such a leak makes scores too high."


def _others(metrics: Metrics) -> Iterator[str]:
    if learnt_unlabelled(metrics):
        yield f"the model also learnt from {metrics['unlabelled']:,} unlabelled pictures."
    if skipped := metrics.get("skipped"):
        listed = skipped + metrics["items"]
        yield f"{skipped:,} of {listed:,} files could not be read, and no score counts them."
