"""How well two sentences agree: CIDEr-D, with the rarity of n-grams from the training text."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...text.tally import Tally, owned, owners_of, stacked, sums, word_hashes

ORDERS = 4  # of n-grams
SIGMA = 6.0  # CIDEr-D's tolerance for another length, in words

Batch = Sequence[Sequence[str]]  # for each picture, its sentences


class Consensus:
    """Every sentence here is already words joined by spaces, as from `plain_words`."""

    def __init__(self, corpus: Sequence[str]) -> None:
        self._frequency = Counter(gram for line in corpus for gram in set(_grams(line)))
        self._total = len(corpus) + 1  # so that an n-gram of every sentence still counts
        self._vector = lru_cache(200_000)(self._tf_idf)

    def agreement(self, candidates: Batch, voters: Batch, weights: Tensor) -> list[list[float]]:
        """Each candidate's CIDEr-D with its picture's voters, from 0 to 1, by their `weights`."""
        device, width = weights.device, max(map(len, candidates))
        padded = [[*own, *[""] * (width - len(own))] for own in candidates]
        keys, rows, values, lengths = self._entries(padded, device)
        columns = torch.eye(width, device=device)[rows % width]
        ours = Tally.of(keys, values[:, :1] * columns)  # [n-grams, candidates]

        keys, rows, values, their_lengths = self._entries(voters, device)
        places, shared = ours.find(keys)
        starts = torch.searchsorted(rows, torch.arange(len(weights), device=device))
        scales = values[:, 1] * shared
        each = F.embedding_bag(places, ours.totals, starts, mode="sum", per_sample_weights=scales)
        pictures = owners_of(voters, device)
        gaps = lengths.view(-1, width)[pictures] - their_lengths[:, None]  # [voters, candidates]
        each *= (-(gaps**2) / (2 * SIGMA**2)).exp() * weights[:, None] / ORDERS
        found = sums(each, pictures, len(voters)).tolist()
        return [own[: len(texts)] for own, texts in zip(found, candidates, strict=True)]

    def is_sound(self, sentence: str) -> bool:
        """Whether the corpus has each of its words, and says twice any that it says twice."""
        words = word_hashes(sentence.split())
        doubled = [pair for pair in pairwise(words) if pair[0] == pair[1]]
        return all(gram in self._frequency for gram in [*zip(words), *doubled])

    def _entries(self, batch: Batch, device: torch.device) -> tuple[Tensor, ...]:
        """For all the n-grams: their keys, sentences and values; and the sentences' lengths."""
        hashes, values, lengths = zip(*map(self._vector, chain(*batch)), strict=True)
        keys, rows = stacked(hashes, device)
        keys = owned(keys, owners_of(batch, device)[rows])
        flat = torch.from_numpy(np.concatenate(values)).to(device)
        return keys, rows, flat, torch.tensor(lengths, device=device)

    def _tf_idf(self, sentence: str) -> tuple[np.ndarray, np.ndarray, int]:
        """Its n-grams' hashes; their values as a candidate's and as a voter's; and its length.

        Each repeat of an n-gram has its own hash. CIDEr-D's clipping is then a plain product.
        """
        counts = Counter(_grams(sentence))
        rarities = [math.log(self._total / self._frequency.get(gram, 1)) for gram in counts]
        times, orders = np.array([*counts.values()], int), np.array([*map(len, counts)], int)
        values = rarities * np.bincount(orders, (times * rarities) ** 2)[orders] ** -0.5
        both = np.stack([values, times * values], axis=1).astype(np.float32).repeat(times, axis=0)
        hashes = [hash((gram, n)) for gram, count in counts.items() for n in range(count)]
        return np.array(hashes, np.int64), both, len(sentence.split())


def _grams(sentence: str) -> list[tuple[int, ...]]:
    words = word_hashes(sentence.split())
    shifted = [words[start:] for start in range(ORDERS)]
    return [gram for n in range(ORDERS) for gram in zip(*shifted[: n + 1], strict=False)]
