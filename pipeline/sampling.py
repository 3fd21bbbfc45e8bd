"""Samples of a large corpus, for statistics that need not read all of it."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from .storage import text_hash

T = TypeVar("T")


def spread(items: Sequence[T], most: int = 100_000) -> list[T]:
    """All of `items`, or `most` of them at even steps."""
    count = min(most, len(items))
    return [items[step * len(items) // count] for step in range(count)]


def smallest_hashes(texts: Iterable[str], most: int | None) -> list[str]:
    """A sample that is the same everywhere. A text that is added displaces at most one other."""
    return sorted(texts, key=text_hash)[:most]
