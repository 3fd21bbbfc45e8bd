"""Sentences' features from their words alone, by ridge regression on those that were embedded."""

import math
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from scipy import linalg, sparse

from ..errors import warn
from ..text.segment import WORD

RIDGE = 0.05
LETTERS = 4  # in a piece of a word. Pieces relate a word to its inflections and compounds
MOST = 16_000  # sentences that are fitted: the cost is cubic, and this many take 1 GB
BLOCK = 2_000  # rows of the kernel that are computed at once
HELD_OUT = 10  # one sentence in so many
POOR = 0.85  # a held-out cosine below this gets a warning

Words = list[str]  # in a script without spaces, characters


def _words_and_pairs(words: Words) -> list[str]:
    return [*words, *map(" ".join, pairwise(["", *words, ""]))]


def _pieces(words: Words) -> list[str]:
    marked = [f" {word} " for word in words]
    return [m[i : i + LETTERS] for m in marked for i in range(max(len(m) - LETTERS, 0) + 1)]


class _View:
    """One kind of term. Each sentence becomes a unit vector of its terms' weights."""

    def __init__(
        self, terms: Callable[[Words], list[str]], sample: Sequence[Words], by_rarity: bool
    ) -> None:
        counts = Counter(term for words in sample for term in dict.fromkeys(terms(words)))
        self._terms = terms
        self._columns = {term: column for column, term in enumerate(counts)}
        # The last column is for the terms that the sample lacks. They only add to the length.
        rarity = 1 + np.log((1 + len(sample)) / (1 + np.array([*counts.values(), 0])))
        self._weights = (rarity if by_rarity else np.ones_like(rarity)).astype(np.float32)

    def __call__(self, sentences: Sequence[Words]) -> sparse.csr_array:
        """[sentences, the sample's terms]."""
        unknown = len(self._columns)
        found = [dict.fromkeys(self._terms(words)) for words in sentences]
        rows = np.repeat(np.arange(len(found)), [*map(len, found)])
        columns = np.array([self._columns.get(t, unknown) for terms in found for t in terms], int)
        weights = self._weights[columns]
        weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
        return sparse.csr_array((weights, (rows, columns)), (len(found), unknown + 1))[:, :-1]


class Estimator:
    def __init__(self, sentences: Sequence[str], features: np.ndarray) -> None:
        """`features` [sentences, d] are the backbone's own."""
        sentences, exact = sentences[:MOST], features[:MOST].astype(np.float32)
        sample = [*map(_split, sentences)]
        self._views = [
            _View(list, sample, by_rarity=False),
            _View(_words_and_pairs, sample, by_rarity=True),
            _View(_pieces, sample, by_rarity=True),
        ]
        # There are fewer sentences than terms, so the regression is solved in its dual form.
        terms = self._terms(sentences)
        kernel = np.empty((len(exact), len(exact)), np.float32)
        for start in range(0, len(exact), BLOCK):
            kernel[start : start + BLOCK] = (terms[start : start + BLOCK] @ terms.T).toarray()
        kernel[np.diag_indices_from(kernel)] += RIDGE
        self._mean = exact.mean(axis=0)
        factor = linalg.cho_factor(kernel.T, overwrite_a=True)  # transposed, it needs no copy
        self._weights = terms.T @ linalg.cho_solve(factor, exact - self._mean)  # [terms, d]

    def __call__(self, sentences: Sequence[str]) -> np.ndarray:
        """Unit vectors [sentences, d] in float16."""
        estimates = self._terms(sentences) @ self._weights + self._mean
        return (estimates / np.linalg.norm(estimates, axis=1, keepdims=True)).astype(np.float16)

    def _terms(self, sentences: Sequence[str]) -> sparse.csr_array:
        words = [*map(_split, sentences)]
        views = sparse.hstack([view(words) for view in self._views], format="csr")
        return views / np.float32(math.sqrt(len(self._views)))


def report_estimates(count: int, sentences: Sequence[str], features: np.ndarray) -> None:
    """`count` were estimated, from these sentences and their features."""
    if len(sentences) < 2:
        warn(f"{count:,} sentences were estimated from one. Raise the corpus's `exact`.")
        return
    cosine = held_out_cosine(sentences, features)
    print(
        f"Estimated {count:,} sentences from {len(sentences):,}. On a tenth of those that was held "
        f"out, the mean cosine to the backbone's own features is {cosine:.3f}.",
        file=sys.stderr,
    )
    if cosine < POOR:
        warn(
            f"The estimates are poor: a cosine of {POOR} or more is usual. Raise the corpus's "
            f"`exact` in params.yaml, say to {min(3 * len(sentences), count + len(sentences))}, "
            "or remove it to embed every sentence."
        )


def held_out_cosine(sentences: Sequence[str], features: np.ndarray) -> float:
    """How near the estimates come, for a tenth of the sentences and a fit on the others."""
    kept = max(len(sentences) // HELD_OUT, 1)
    estimates = Estimator(sentences[kept:], features[kept:])(sentences[:kept])
    return float((estimates.astype(np.float32) * features[:kept]).sum(axis=1).mean())


def _split(sentence: str) -> Words:
    return WORD.findall(sentence.lower())
