"""Sentences to lower-cased words without punctuation, the same on every machine."""

from collections.abc import Sequence

import regex

from ..languages import lower, primary, tidy
from .segment import WORD, cut_chinese

# As near to the Penn Treebank's rules as one expression gets: `man 's`, `do n't`, `3.5`.
_ENGLISH_WORD = regex.compile(
    r"\w+?(?=n't\b)|n't\b|(?<=[\w ])'(?:s|re|ve|ll|d|m)\b|\d+(?:[.,:]\d+)+|\w+(?:[-/]\w+)*|[&$%#]"
)


def plain_words(lines: Sequence[str], lang: str) -> list[str]:
    """Each line as its words, joined by single spaces."""
    if primary(lang) == "zh":
        cut = (cut_chinese(tidy(line, "zh").lower()) for line in lines)
        return [" ".join(word for word in words if regex.search(r"\w", word)) for words in cut]
    word = _ENGLISH_WORD if primary(lang) == "en" else WORD
    return [" ".join(word.findall(lower(line, lang).replace("\u2019", "'"))) for line in lines]
