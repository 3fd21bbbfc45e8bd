"""A caption as a set of claims, and the vote that gives each claim a probability.

A claim is what a picture can show: a word other than a connector, or two such words side by side,
as in "yellow belly". The forms of a word are one claim.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import langcodes
import numpy as np
import regex
import snowballstemmer

from ..languages import primary
from .segment import SLOT_AND_ENDING, word_starts
from .words import plain_words

NEAR = 3  # a voter has a pair if its second word follows within so many
WORD_SHARE = 0.27  # of the vote, from which a word is worth saying
PAIR_WORTH = 0.55  # the probability from which a pair is
PAIR_GAIN = 2.0  # what a pair counts, beside a word
DOUBTFUL = 0.7  # the probability below which a claim's words are marked


class Claims(NamedTuple):
    """Of one sentence, as hashes."""

    stems: list[str]  # for each word; "" for a connector
    words: np.ndarray
    pairs: np.ndarray  # [pairs, 3]: the pair's own hash, and those of its two words
    supports: np.ndarray  # the claims that it votes for


class ClaimReader:
    """For one language."""

    def __init__(self, lang: str, connectors: set[str]) -> None:
        self.lang, self._connectors, self._stem = lang, connectors, cache(_stemmer(lang))
        self.read = lru_cache(200_000)(self._read)

    def stem(self, word: str) -> str:
        return "" if word in self._connectors else self._stem(word.replace("-", ""))

    def _read(self, sentence: str) -> Claims:
        words = plain_words([SLOT_AND_ENDING.sub(" ", sentence)], self.lang)[0].split()
        stems = [self.stem(word) if regex.search(r"\w", word) else "" for word in words]
        single = [*map(hash, dict.fromkeys(filter(None, stems)))]
        sides = {(a, b) for a, b in pairwise(stems) if a and b and a != b}
        near = {(a, b) for i, a in enumerate(stems) for b in stems[i + 1 :][:NEAR] if a and b}
        pairs = np.array([(hash(pair), *map(hash, pair)) for pair in sorted(sides)], np.int64)
        supports = np.array([*single, *map(hash, near)], np.int64)
        return Claims(stems, np.array(single, np.int64), pairs.reshape(-1, 3), supports)


@dataclass(frozen=True, eq=False)
class Vote:
    """Sentences that describe one picture, more or less.

    Each leaves out much that is true, so a claim counts as true if any of a `panel` of them, drawn
    by their weights, makes it.
    """

    reader: ClaimReader
    voters: Sequence[str]
    weights: np.ndarray  # they sum to 1
    panel: float = 1.0  # for the certainty
    wide_panel: float = 1.0  # for choosing, where a claim need only be likelier than not
    corpus: "Vote | None" = None  # the vote of all sentences alike
    blind: float = 0.0  # the share of this vote that follows `corpus`, whatever the picture shows

    @classmethod
    def equal(cls, reader: ClaimReader, voters: Sequence[str], panel: float = 1.0) -> "Vote":
        """One in which all voters weigh the same."""
        return cls(reader, voters, np.ones(len(voters)) / len(voters), panel)

    @cached_property
    def tally(self) -> tuple[np.ndarray, np.ndarray]:
        """The voters' claims, ascending, and their shares."""
        supports = [self.reader.read(voter).supports for voter in self.voters]
        claims, places = np.unique(np.concatenate([[0], *supports]), return_inverse=True)
        votes = np.repeat(self.weights, [*map(len, supports)])
        return claims, np.bincount(places[1:], votes, len(claims)).clip(max=1)

    def shares(self, claims: np.ndarray) -> np.ndarray:
        known, shares = self.tally
        places = np.searchsorted(known, claims).clip(max=len(known) - 1)
        return np.where(known[places] == claims, shares[places], 0.0)

    def probabilities(self, claims: np.ndarray, panel: float) -> np.ndarray:
        shares = self.shares(claims)
        if self.corpus:  # a common claim gets votes even where it is false
            seen = (shares - self.blind * self.corpus.shares(claims)) / (1 - self.blind)
            shares = seen.clip(0, shares)
        return 1 - (1 - shares) ** panel

    def gains(self, templates: Sequence[str]) -> np.ndarray:
        """For each, the probability of its claims beyond what is worth saying, summed."""
        read = [*map(self.reader.read, templates)]
        rows, panel = np.arange(len(read)), self.wide_panel
        words = self.probabilities(np.concatenate([own.words for own in read]), panel)
        pairs = self.probabilities(np.concatenate([own.pairs for own in read])[:, 0], panel)
        words -= 1 - (1 - WORD_SHARE) ** panel
        by_words = np.bincount(rows.repeat([len(own.words) for own in read]), words, len(read))
        of_pairs = rows.repeat([len(own.pairs) for own in read])
        return by_words + PAIR_GAIN * np.bincount(of_pairs, pairs - PAIR_WORTH, len(read))

    def judge(self, template: str, given: str = "") -> tuple[float, set[str]]:
        """The probability that no claim is wrong, and the doubtful stems. `given` is true."""
        claims, own = self.reader.read(template), self.reader.read(given).words
        words = claims.words[~np.isin(claims.words, own)]
        pairs = claims.pairs[~np.isin(claims.pairs, own).any(axis=1)]
        alone = self.probabilities(words, self.panel)
        both, first, second = self.probabilities(pairs, self.panel).T
        # What is left to doubt of a pair whose words are true: whether they belong together.
        together = (both / (first * second).clip(min=1e-9)).clip(max=1)
        unbound = pairs[(together < DOUBTFUL) & (np.minimum(first, second) >= DOUBTFUL)]
        doubtful = {*words[alone < DOUBTFUL].tolist(), *unbound[:, 1:].flatten().tolist()}
        stems = {stem for stem in claims.stems if hash(stem) in doubtful}
        return float(alone.prod() * together.prod()), stems


def words_of(caption: str, stems: set[str], reader: ClaimReader) -> list[str]:
    """The words with these stems, as they stand in the caption."""
    found, last = list[str](), -1
    for start, end in pairwise([*word_starts(caption, reader.lang), len(caption)]):
        word = caption[start:end].rstrip()
        if stems.intersection(reader.read(word).stems):
            # Where words have no spaces between them, neighbours are marked as one.
            found.append(found.pop() + word if start == last else word)
            last = start + len(word)
    return list(dict.fromkeys(found))


def _stemmer(lang: str) -> Callable[[str], str]:
    code = primary(lang)  # English needs no table of names, which `make test-gpu` does without
    name = "english" if code == "en" else langcodes.get(code).language_name("en").lower()
    return snowballstemmer.stemmer(name).stemWord if name in snowballstemmer.algorithms() else str
