"""A text that is longer than the backbone's window, as parts that each fit it."""

from collections.abc import Sequence

import regex

from .backbone import Backbone

# The best places to cut first: after a sentence, after a clause, and between words.
_BREAKS = [regex.compile(p) for p in (r"\p{STerm}\s+|[。！？\n]", r"[,;:]\s+|[，、；]", r"\s+")]


def in_windows(backbone: Backbone, texts: Sequence[str]) -> list[list[str]]:
    """Each text's parts, in order. One that fits is its own only part."""
    return [
        [text] if fits else [p for half in in_windows(backbone, _halves(text)) for p in half]
        for text, fits in zip(texts, backbone.fits(texts), strict=True)
    ]


def _halves(text: str) -> list[str]:
    middle = cut = len(text) // 2
    for pattern in _BREAKS:
        if ends := [found.end() for found in pattern.finditer(text, middle // 2, middle * 3 // 2)]:
            cut = min(ends, key=lambda end: abs(end - middle))
            break
    return [text[:cut].strip(), text[cut:].strip()]
