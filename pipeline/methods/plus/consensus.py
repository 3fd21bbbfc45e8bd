"""How well two sentences agree: CIDEr-D, with the rarity of n-grams from the training text."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

ORDERS = 4  # of n-grams
SIGMA = 6.0  # CIDEr-D's tolerance for another length, in words

Gram = tuple[str, ...]


class Consensus:
    """Every sentence here is already words joined by spaces, as from `plain_words`."""

    def __init__(self, corpus: Sequence[str]) -> None:
        self._frequency = Counter(gram for line in corpus for gram in set(_grams(line.split())))
        self._total = len(corpus) + 1  # so that an n-gram of every sentence still counts
        self._corpus, self._runs = corpus, dict[int, set[Gram]]()
        self._vector = lru_cache(50_000)(self._tf_idf)

    def agreement(self, candidates: Sequence[str], references: Sequence[str]) -> np.ndarray:
        """[candidates, references]: CIDEr-D of each pair, from 0 to 1."""
        ours, others = ([*map(self._vector, texts)] for texts in (candidates, references))
        grams = sorted({gram for vector, _, _ in ours for gram in vector})
        column = {gram: index for index, gram in enumerate(grams)}
        weights = np.zeros((len(ours) + len(others), len(grams)), np.float32)
        for row, (vector, _, _) in enumerate([*ours, *others]):
            for gram in vector.keys() & column.keys():
                weights[row, column[gram]] = vector[gram]
        norms = np.array([norms for _, norms, _ in [*ours, *others]], np.float32)
        inverse = 1 / norms[:, [len(gram) - 1 for gram in grams]]
        a, b = slice(len(ours)), slice(len(ours), None)
        clipped = np.minimum(weights[a, None], weights[b])  # [candidates, references, grams]
        cosines = np.einsum("crg,cg,rg->cr", clipped, inverse[a], (weights * inverse)[b]) / ORDERS
        gaps = np.subtract.outer([n for _, _, n in ours], [n for _, _, n in others])
        return cosines * np.exp(-(gaps**2) / (2 * SIGMA**2))

    def is_sound(self, sentence: str) -> bool:
        """Whether the corpus has each of its words, and says twice any that it says twice."""
        words = sentence.split()
        doubled = [pair for pair in pairwise(words) if pair[0] == pair[1]]
        return all(gram in self._frequency for gram in [*zip(words), *doubled])

    def has_runs(self, sentence: str, length: int) -> bool:
        """Whether the corpus has each run of so many words. A sentence's ends count as words."""
        if length and length not in self._runs:
            self._runs[length] = {run for line in self._corpus for run in _runs(line, length)}
        return not length or self._runs[length].issuperset(_runs(sentence, length))

    def _tf_idf(self, sentence: str) -> tuple[dict[Gram, float], list[float], int]:
        """Each n-gram's weight, the norm of each order, and the number of words."""
        words = sentence.split()
        vector, squares = {}, [0.0] * ORDERS
        for gram, count in Counter(_grams(words)).items():
            vector[gram] = count * math.log(self._total / self._frequency.get(gram, 1))
            squares[len(gram) - 1] += vector[gram] ** 2
        return vector, [math.sqrt(square) or 1.0 for square in squares], len(words)


def _grams(words: Sequence[str]) -> list[Gram]:
    return [
        tuple(words[start : start + order])
        for order in range(1, ORDERS + 1)
        for start in range(len(words) - order + 1)
    ]


def _runs(sentence: str, length: int) -> list[Gram]:
    words = ["", *sentence.split(), ""]
    return [tuple(words[i : i + length]) for i in range(max(len(words) - length, 0) + 1)]
