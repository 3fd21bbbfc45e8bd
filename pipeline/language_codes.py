"""A language among a pretrained model's own codes, such as NLLB's `deu_Latn` or Marian's `cmn`."""

from collections.abc import Iterable

import langcodes

SAME_LANGUAGE = 9  # langcodes' distance between two variants of one language is at most this


def closest_code(lang: str, codes: Iterable[str]) -> str | None:
    if not langcodes.tag_is_valid(lang):
        return None
    # Korean's usual script has the name Kore, and NLLB calls it Hang.
    tags = {code.replace("_Hang", "_Kore"): code for code in codes}
    # Of equally close ones the first is taken, and `cmn_Hans` says more than `cmn`.
    valid = sorted(filter(langcodes.tag_is_valid, tags), key=lambda tag: (-len(tag), tag))
    return tags.get(langcodes.closest_match(lang, valid, SAME_LANGUAGE)[0])
