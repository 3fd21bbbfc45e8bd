"""Splitting long rows, such as product descriptions, into sentences."""

from collections.abc import Mapping, Sequence

import regex

from ..errors import warn
from ..languages import primary

_AFTER_CJK_STOP = regex.compile(r"(?<=[。！？!?][”’」』）]*)(?![。！？!?”’」』）])")


def split_rows(
    targets: Mapping[str, Sequence[str]], source: str
) -> tuple[dict[str, list[str]], list[int]]:
    """The sentences by language, and how many each row gave.

    A translation is kept where it has as many sentences as its source: else none would align.
    """
    parts = {lang: _sentences(texts, lang) for lang, texts in targets.items()}
    split: dict[str, list[str]] = {}
    for lang, rows in parts.items():
        split[lang], unequal = [], 0
        for found, wanted in zip(rows, parts[source], strict=True):
            split[lang] += found if len(found) == len(wanted) else [""] * len(wanted)
            unequal += len(found) not in (0, len(wanted))
        if unequal:
            warn(
                f"{unequal:,} {lang} rows have another number of sentences than their {source} "
                "rows, and are left out."
            )
    return split, [len(sentences) for sentences in parts[source]]


def _sentences(texts: Sequence[str], lang: str) -> list[list[str]]:
    if primary(lang) in ("zh", "ja"):
        found = [_AFTER_CJK_STOP.split(text) for text in texts]
    else:
        import spacy

        try:  # no model: a language's tokenizer knows its abbreviations
            nlp = spacy.blank(primary(lang))
        except ImportError:
            nlp = spacy.blank("xx")
        nlp.add_pipe("sentencizer")
        found = [[sentence.text for sentence in document.sents] for document in nlp.pipe(texts)]
    return [[part.strip() for part in parts if part.strip()] for parts in found]
