"""What a reader must know before trusting a score: leaks, skipped files, and outside help."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..params import Params
from ..scoring.overlap import leaks
from .evaluation import Evaluation


def caveats(params: Params, evaluations: Sequence[Evaluation]) -> list[str]:
    """Each sentence once, after the names of the evaluations that it is true of."""
    names: dict[str, list[str]] = defaultdict(list)
    for evaluation in evaluations:
        for sentence in _sentences(params, evaluation):
            names[sentence].append(evaluation.name)
    return [
        f"{'Each evaluation' if len(own) == len(evaluations) > 1 else ', '.join(own)}: {sentence}"
        for sentence, own in names.items()
    ]


def _sentences(params: Params, evaluation: Evaluation) -> Iterator[str]:
    yield from leaks(metrics := evaluation.metrics)
    if late := params.late_translation(evaluation.name):
        yield f"written in {late.source}, and translated by {late.name or late.folder}."
    if "unlabelled" in metrics:
        yield f"the model also learnt from {metrics['unlabelled']:,} unlabelled pictures."
    if skipped := metrics.get("skipped"):
        listed = skipped + metrics["items"]
        yield f"{skipped:,} of {listed:,} files could not be read, and no score counts them."
