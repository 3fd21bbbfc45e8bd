"""How well two sentences agree: CIDEr-D, with the rarity of n-grams from the training text."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

ORDERS = 4  # of n-grams
SIGMA = 6.0  # CIDEr-D's tolerance for another length, in words

Gram = tuple[str, ...]


class _Vector(NamedTuple):
    """A sentence's distinct n-grams."""

    keys: np.ndarray  # their hashes
    weights: np.ndarray  # TF-IDF
    inverse_norms: np.ndarray  # of all the sentence's n-grams of each one's order
    orders: np.ndarray
    words: np.ndarray  # [1]: how many it has


class Consensus:
    """Every sentence here is already words joined by spaces, as from `plain_words`."""

    def __init__(self, corpus: Sequence[str]) -> None:
        self._frequency = Counter(gram for line in corpus for gram in set(_grams(line.split())))
        self._total = len(corpus) + 1  # so that an n-gram of every sentence still counts
        self._vector = lru_cache(50_000)(self._tf_idf)

    def agreement(self, candidates: Sequence[str], voters: Sequence[str]) -> np.ndarray:
        """[candidates, voters]: CIDEr-D of each pair, from 0 to 1."""
        ours, our_rows = _joined([*map(self._vector, candidates)])
        theirs, their_rows = _joined([*map(self._vector, voters)])
        keys, our_grams = np.unique(ours.keys, return_inverse=True)
        weights, inverse = np.zeros((2, len(keys), len(candidates)), np.float32)
        weights[our_grams, our_rows] = ours.weights
        inverse[our_grams, our_rows] = ours.inverse_norms

        # Only the voters' n-grams that some candidate has can count.
        grams = np.searchsorted(keys, theirs.keys)
        shared = np.append(keys, 0)[grams] == theirs.keys
        grams, rows, their_weights = grams[shared], their_rows[shared], theirs.weights[shared]
        clipped = np.minimum(weights[grams], their_weights[:, None]) * inverse[grams]
        scales = their_weights * theirs.inverse_norms[shared] / ORDERS
        by_voter = csr_array((scales, (rows, np.arange(len(rows)))), (len(voters), len(rows)))
        gaps = np.subtract.outer(ours.words, theirs.words)
        return (by_voter @ clipped).T * np.exp(-(gaps**2) / (2 * SIGMA**2))

    def shares_of_pairs(
        self, candidates: Sequence[str], voters: Sequence[str], votes: np.ndarray
    ) -> list[list[float]]:
        """For each pair of adjacent words in each candidate, the votes of those that have it."""
        theirs, rows = _joined([*map(self._vector, voters)])
        pairs = theirs.orders == 2
        keys, places = np.unique(theirs.keys[pairs], return_inverse=True)
        shares = dict(zip(keys.tolist(), np.bincount(places, votes[rows[pairs]]), strict=True))
        own = (ours.keys[ours.orders == 2].tolist() for ours in map(self._vector, candidates))
        return [[shares.get(key, 0.0) for key in keys] for keys in own]

    def is_sound(self, sentence: str) -> bool:
        """Whether the corpus has each of its words, and says twice any that it says twice."""
        words = sentence.split()
        doubled = [pair for pair in pairwise(words) if pair[0] == pair[1]]
        return all(gram in self._frequency for gram in [*zip(words), *doubled])

    def _tf_idf(self, sentence: str) -> _Vector:
        words = sentence.split()
        counts = Counter(_grams(words))
        rarities = [math.log(self._total / self._frequency.get(gram, 1)) for gram in counts]
        weights = np.multiply([*counts.values()], rarities)
        orders = np.array([*map(len, counts)], np.int8)
        norms = np.sqrt(np.bincount(orders, weights**2))[orders]
        return _Vector(
            np.array([*map(hash, counts)], np.int64),
            weights.astype(np.float32),
            (1 / norms).astype(np.float32),
            orders,
            np.array([len(words)]),
        )


def _joined(vectors: Sequence[_Vector]) -> tuple[_Vector, np.ndarray]:
    """End to end, and each n-gram's sentence."""
    rows = np.repeat(np.arange(len(vectors)), [len(vector.keys) for vector in vectors])
    return _Vector(*map(np.concatenate, zip(*vectors, strict=True))), rows


def _grams(words: Sequence[str]) -> list[Gram]:
    return [
        tuple(words[start : start + order])
        for order in range(1, ORDERS + 1)
        for start in range(len(words) - order + 1)
    ]
