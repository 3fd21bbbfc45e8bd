"""Samples of a large corpus, for statistics that need not read all of it."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def spread(items: Sequence[T], most: int = 100_000) -> list[T]:
    """All of `items`, or `most` of them at even steps."""
    count = min(most, len(items))
    return [items[step * len(items) // count] for step in range(count)]
