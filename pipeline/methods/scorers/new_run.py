"""A caption loses 1 if the corpus lacks one of its runs of `known_runs` words."""

from collections.abc import Sequence

from ..interface import Candidate
from ..plus.recall import Recalled


def scores(candidates: Sequence[Candidate], recalled: Recalled) -> list[float]:
    wording, length = recalled.wording, recalled.decoding.known_runs
    return [
        0.0 if text in recalled.vouched or wording.has_runs(text, length) else -1.0
        for text in (candidate.template for candidate in candidates)
    ]
