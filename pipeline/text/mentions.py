"""Finding a value, such as a brand, in a sentence: whatever its case, spaces and punctuation."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import regex

from .segment import UNSPACED

# Scripts in which a word may begin or end anywhere. Korean joins particles to its words.
JOINED = rf"(?:{UNSPACED}|\p{{Hangul}})"
LETTER = rf"(?:(?!{JOINED})\w)"  # of any other script
# Hyphens and apostrophes split, so that `T-shirt` is found as `Tshirt`, and `Men` in `Men's`.
_UNIT = regex.compile(rf"(?={JOINED})\X|{LETTER}+")


class Mention(NamedTuple):
    start: int
    end: int
    key: str


def units(text: str) -> list[Mention]:
    """The words, or the characters of a script without spaces."""
    return [Mention(word.start(), word.end(), _folded(word[0])) for word in _UNIT.finditer(text)]


def key_of(value: str) -> str:
    """What all spellings of a value share."""
    return "".join(unit.key for unit in units(value))


class Finder:
    """For any number of keys, in a time that follows the sentence's length."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._keys = set(keys)
        self._starts = {key[:end] for key in self._keys for end in range(1, len(key) + 1)}

    def find(self, text: str) -> list[Mention]:
        """From left to right. Of two that overlap, the earlier and then the longer one."""
        found: list[Mention] = []
        words = units(text)
        for first, word in enumerate(words):
            if word.key in self._starts and not (found and word.start < found[-1].end):
                longest = [run for run in _runs(words[first:]) if run.key in self._keys][-1:]
                found += longest
        return found


def find_inflected(text: str, key: str) -> Mention | None:
    """The first mention of one value or, failing that, of the value with another ending."""
    words = units(text)
    starts = [first for first, word in enumerate(words) if key and word.key[0] == key[0]]
    runs = [run for first in starts for run in _runs(words[first:]) if _inflects(run.key, key)]
    return min(runs, key=lambda run: (run.key != key, run.start), default=None)


def _inflects(form: str, key: str) -> bool:
    """As `Mens` does `Men`, and `Москве` does `Москва`. Short values change too easily."""
    if form == key or not key.isalpha() or regex.search(JOINED, key):
        return form == key
    stem = max(n for n in range(len(key) + 1) if form.startswith(key[:n]))
    return stem >= max(3, len(key) - (len(key) > 4)) and len(form) - stem <= min(3, stem - 2)


def _runs(words: list[Mention]) -> Iterator[Mention]:
    """The first word, the first two, and so on."""
    key = ""
    for word in words:
        key += word.key
        yield Mention(words[0].start, word.end, key)


def _folded(word: str) -> str:
    return word.casefold().replace("i\u0307", "i")  # Turkish İ folds to an i with a second dot
