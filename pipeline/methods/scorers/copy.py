"""A training sentence loses 1."""

from collections.abc import Sequence

from ..interface import Candidate, Condition


def scores(candidates: Sequence[Candidate], _: Condition) -> list[float]:
    return [-1.0 if candidate.copied else 0.0 for candidate in candidates]
