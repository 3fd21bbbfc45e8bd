"""Where words begin, for scoring, counting and a vocabulary of words."""

import logging
from itertools import accumulate

import regex

from ..languages import primary

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
# A script without spaces is counted by characters; any other by words, hyphens included.
WORD = regex.compile(rf"(?V1)(?={UNSPACED})\X|(?:[\w--{UNSPACED}]|\b-\b)+")
_WORD_OR_MARK = regex.compile(rf"{WORD.pattern}|\S")
# Each stands for one declared fact. Unicode keeps these characters for a program's own use.
SLOTS = "".join(map(chr, range(0xFDD0, 0xFDF0)))
SLOT = regex.compile(f"[{SLOTS}]")
SLOT_AND_ENDING = regex.compile(rf"[{SLOTS}](?:['\u2019]\w+)?")


def cut_chinese(text: str) -> list[str]:
    """jieba's words, with the punctuation and spaces between them."""
    import jieba

    jieba.setLogLevel(logging.WARNING)
    return jieba.lcut(text)


def word_starts(text: str, lang: str) -> list[int]:
    """The position of each word and each punctuation mark."""
    if primary(lang) != "zh":
        return [match.start() for match in _WORD_OR_MARK.finditer(text)]
    words = cut_chinese(text)
    starts = accumulate(map(len, words), initial=0)
    return [start for start, word in zip(starts, words, strict=False) if word.strip()]
