"""A caption as a set of claims.

A claim is what a picture can show: a word other than a connector, or two such words that belong
together, as in "yellow belly" and "wings that are brown". The forms of a word are one claim.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import langcodes
import numpy as np
import regex
import snowballstemmer

from ..languages import primary
from .segment import SLOT_AND_ENDING, word_starts
from .tally import word_hashes
from .words import plain_words

NEAR = 3  # a voter has a pair if its second word follows within so many


class Claims(NamedTuple):
    """Of one sentence."""

    words: dict[str, int]  # each stem's hash
    made: np.ndarray  # [claims, 3]: its hash, and those of its two words. A word's are all the same
    apart: np.ndarray  # likewise, the pairs that have connectors between their words
    supports: np.ndarray  # the hashes of the claims that it votes for


class ClaimReader:
    """For one language."""

    def __init__(self, lang: str, connectors: set[str]) -> None:
        self.lang, self._connectors, self._stemmer = lang, connectors, _stemmer(lang)
        self.stem, self.read = cache(self._stem), lru_cache(200_000)(self._read)

    def _stem(self, word: str) -> str:
        """Blank for a connector or a mark."""
        says = word not in self._connectors and regex.search(r"\w", word)
        return self._stemmer(word.replace("-", "")) if says else ""

    def _read(self, sentence: str) -> Claims:
        text = plain_words([SLOT_AND_ENDING.sub(" ", sentence)], self.lang)[0]
        stems = {place: stem for place, stem in enumerate(map(self.stem, text.split())) if stem}
        at = dict(zip(stems, word_hashes(stems.values()), strict=True))
        near = {(at[i], at[j]) for i in at for j in range(i + 1, i + NEAR + 1) if j in at}
        pairs = {(at[i], at[i + 1]) for i in at if i + 1 in at}
        # A word that stands alone between connectors is said of the word before it.
        alone = {i for i in at if i - 1 not in at and i + 1 not in at}
        near |= {(at[j], at[i]) for i, j in pairwise(at) if j in alone}
        apart = {(at[j], at[i]) for i, j in pairwise(at) if j in alone and i in alone}

        words = {stems[place]: word for place, word in at.items()}
        single = np.array(sorted(words.values()), np.int64)
        made = np.vstack([np.stack([single] * 3, axis=1), _rows(pairs)])
        supports = np.array([*words.values(), *map(hash, near)], np.int64)
        return Claims(words, made, _rows(apart - pairs), supports)


def _rows(pairs: set[tuple[int, int]]) -> np.ndarray:
    rows = [(hash(pair), *pair) for pair in sorted(pairs) if pair[0] != pair[1]]
    return np.array(rows, np.int64).reshape(-1, 3)


def words_of(caption: str, stems: set[str], reader: ClaimReader) -> list[str]:
    """The words with these stems, as they stand in the caption."""
    found, last = list[str](), -1
    for start, end in pairwise([*word_starts(caption, reader.lang), len(caption)]):
        word = caption[start:end].rstrip()
        if stems.intersection(reader.read(word).words):
            # Where words have no spaces between them, neighbours are marked as one.
            found.append(found.pop() + word if start == last else word)
            last = start + len(word)
    return list(dict.fromkeys(found))


def _stemmer(lang: str) -> Callable[[str], str]:
    code = primary(lang)  # English needs no table of names, which `make test-gpu` does without
    name = "english" if code == "en" else langcodes.get(code).language_name("en").lower()
    return snowballstemmer.stemmer(name).stemWord if name in snowballstemmer.algorithms() else str
