"""The little words of a language, such as `by` and `the`, which say nothing by themselves."""

import runpy
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import regex

from ..languages import primary
from .segment import SLOT, word_starts


def connectors_of(sentences: Iterable[Sequence[str]], lang: str) -> set[str]:
    """The stop words, without those that end phrases in these `tokens`, as a shop's `top` does."""
    count, last = Counter[str](), Counter[str]()
    for word, following in (pair for line in sentences for pair in pairwise([*line, ""])):
        count[word] += 1
        last[word] += not is_word(following)
    return {word for word in _stop_words(primary(lang)) if last[word] < count[word] / 20}


def is_word(token: str) -> bool:
    """A slot counts as one."""
    return bool(regex.match(r"\w", token) or SLOT.match(token))


def tokens(text: str, lang: str) -> list[str]:
    """The words, marks and slots, in lower case."""
    cuts = [*word_starts(text, lang), len(text)]
    return [text[start:end].strip().lower() for start, end in pairwise(cuts)]


@cache
def _stop_words(lang: str) -> set[str]:
    """spaCy's. Each list is a plain file, and importing the package would take seconds."""
    spacy = find_spec("spacy")
    assert spacy is not None
    assert spacy.origin is not None
    path = Path(spacy.origin).parent / "lang" / lang / "stop_words.py"
    return runpy.run_path(str(path))["STOP_WORDS"] if path.is_file() else set()
