"""The decoder's own score."""

from collections.abc import Sequence

from ..interface import Candidate, Condition


def scores(candidates: Sequence[Candidate], _: Condition) -> list[float]:
    return [candidate.likelihood for candidate in candidates]
