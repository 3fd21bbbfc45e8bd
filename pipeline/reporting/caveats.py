"""What a reader must know before trusting a score: leaks, skipped files, and extra pictures."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from ..scoring.overlap import leaks


def caveats(scores: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Each sentence once, after the names of the evaluations that it is true of."""
    names: dict[str, list[str]] = defaultdict(list)
    for name, metrics in scores.items():
        for sentence in _sentences(metrics):
            names[sentence].append(name)
    return [
        f"{'Each evaluation' if len(found) == len(scores) > 1 else ', '.join(found)}: {sentence}"
        for sentence, found in names.items()
    ]


def _sentences(metrics: Mapping[str, Any]) -> Iterator[str]:
    yield from leaks(metrics)
    if "unlabelled" in metrics:
        yield f"the model also learnt from {metrics['unlabelled']:,} unlabelled pictures."
    if skipped := metrics.get("skipped"):
        listed = skipped + metrics["items"]
        yield f"{skipped:,} of {listed:,} files could not be read, and no score counts them."
