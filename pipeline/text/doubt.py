"""The words of a caption that a reviewer should check first."""

from collections.abc import Sequence
from itertools import pairwise

from .mentions import key_of
from .segment import word_starts

SUPPORTED = 0.2  # the share of the witnesses' weight that must have a word
STEM = 5  # letters, so that `striped` and `stripes` support each other


def doubtful_words(
    caption: str, witnesses: Sequence[tuple[str, float]], given: str, lang: str
) -> list[str]:
    """As they stand in the caption. `witnesses` are sentences with weights that sum to 1.

    The words of `given` are the user's, and beyond doubt.
    """
    said = [(text.casefold().replace("-", ""), weight) for text, weight in witnesses]
    own, found, last = key_of(given), list[str](), -1
    for start, end in pairwise([*word_starts(caption, lang), len(caption)]):
        word = caption[start:end].rstrip()
        stem = word.casefold().replace("-", "")[:STEM]
        if key_of(word) in own or sum(w for text, w in said if stem in text) >= SUPPORTED:
            continue
        # Where words have no spaces between them, neighbours are marked as one.
        found.append(found.pop() + word if start == last else word)
        last = start + len(word)
    return list(dict.fromkeys(found))
