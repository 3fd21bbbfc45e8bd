"""How one language of a memory words things: its sentences, its runs of words and their vectors."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import accumulate, chain

import torch
from torch import Tensor
from torch.nn import functional as F

from ...languages import letters
from ...sampling import spread
from ...text.words import plain_words
from .consensus import Consensus


class Wording:
    def __init__(self, lang: str, sentences: Sequence[str], words: list[str], vectors: Tensor):
        """`vectors` [words, d] are what each word adds to the feature of a sentence."""
        written = [*filter(None, sentences)]
        self._letters = set(map(letters, written))
        self._plain = lru_cache(200_000)(lambda text: plain_words([text], lang)[0])
        sample = [*filter(None, self.plain(spread(written)))]
        self._runs = cache(lambda length: {run for line in sample for run in _runs(line, length)})
        self._rows, self._vectors = {word: row for row, word in enumerate(words)}, vectors.float()
        self.consensus = Consensus(sample)

    def plain(self, sentences: Iterable[str]) -> list[str]:
        return [*map(self._plain, sentences)]

    def has(self, sentence: str) -> bool:
        return letters(sentence) in self._letters

    def has_runs(self, sentence: str, length: int) -> bool:
        """Whether the corpus has each run of so many words. A sentence's ends count as words."""
        runs = _runs(self._plain(sentence), length)
        return self.has(sentence) or self._runs(length).issuperset(runs)

    def sums(self, sentences: Iterable[str]) -> Tensor:
        """[sentences, d]: the sum of the vectors of each one's distinct words."""
        known = (self._rows.keys() & words.split() for words in self.plain(sentences))
        bags = [sorted(self._rows[word] for word in words) for words in known]
        rows = torch.tensor([*chain(*bags)], dtype=torch.long)
        starts = torch.tensor([0, *accumulate(map(len, bags))][:-1])
        return F.embedding_bag(rows, self._vectors, starts, mode="sum")


def _runs(sentence: str, length: int) -> list[tuple[str, ...]]:
    words = ["", *sentence.split(), ""]
    return [tuple(words[i : i + length]) for i in range(max(len(words) - length, 0) + 1)]
