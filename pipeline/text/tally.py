"""Sums by hash, on any device: how a batch of pictures' votes are counted in a few operations."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

BITS = 44  # of a hash. The others of a key say whose it is


@lru_cache(200_000)
def _word_hash(word: str) -> int:
    """Python's own differs between processes, and so would the order of every sum."""
    return int.from_bytes(blake2b(word.encode(errors="replace"), digest_size=7).digest())


def word_hashes(words: Iterable[str]) -> list[int]:
    """A run of words is then hashed as a tuple of these."""
    return [*map(_word_hash, words)]


def owned(hashes: Tensor, owners: Tensor | int) -> Tensor:
    """Keys that tell one picture's hashes from another's."""
    return hashes % 2**BITS + owners * 2**BITS


def stacked(arrays: Sequence[np.ndarray], device: torch.device) -> tuple[Tensor, Tensor]:
    """The arrays end to end, and for each entry the index of its array."""
    return torch.from_numpy(np.concatenate(arrays)).to(device), owners_of(arrays, device)


def owners_of(groups: Sequence[Sequence[object] | np.ndarray], device: torch.device) -> Tensor:
    sizes = torch.from_numpy(np.fromiter(map(len, groups), np.int64))
    return torch.repeat_interleave(sizes.to(device))


def sums(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """[count, ...]: the sum of each group's rows of `values`."""
    return values.new_zeros(count, *values.shape[1:]).index_add_(0, groups, values)


class Tally(NamedTuple):
    keys: Tensor  # ascending, and never none
    totals: Tensor  # [keys, ...]

    @classmethod
    def of(cls, keys: Tensor, values: Tensor) -> Self:
        keys, places = torch.cat([keys.new_zeros(1), keys]).unique(return_inverse=True)
        return cls(keys, sums(values, places[1:], len(keys)))

    def find(self, keys: Tensor) -> tuple[Tensor, Tensor]:
        """Each key's row, and whether it is there."""
        rows = torch.searchsorted(self.keys, keys).clamp(max=len(self.keys) - 1)
        return rows, self.keys[rows] == keys

    def __call__(self, keys: Tensor) -> Tensor:
        rows, found = self.find(keys)
        return self.totals[rows] * found
