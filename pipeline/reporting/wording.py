"""A corpus's wording: its commonest words, and the lengths of its sentences."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ..sampling import spread
from ..text.words import plain_words

WORDS = 30


def wording(texts: Sequence[str], lang: str) -> dict[str, Any]:
    """A large corpus is counted on a sample."""
    written = [*filter(None, texts)]
    sentences = [line.split() for line in plain_words(spread(written), lang)]
    return {
        "sentences": len(written),
        "counted": len(sentences),
        "words": Counter(word for words in sentences for word in words).most_common(WORDS),
        "lengths": sorted(Counter(map(len, sentences)).items()),
    }
