"""From a template to a caption: each slot gets its value, or goes with the words that need it."""

from collections.abc import Mapping

import regex

from ..languages import primary, tidy
from .connectors import is_word, tokens
from .facts import Facts, Usage
from .mentions import key_of
from .segment import SLOT

# Where a word such as "in" follows its noun. Chinese has them on both sides.
POSTPOSITIONS = {"zh", "ja", "ko", "hi", "ur", "bn", "mr", "ne", "ta", "te", "tr", "fi", "hu"}
MOST_CONNECTORS = 2  # on one side of a slot, as in "in the"
_ENDING = regex.compile(r"^(?:['\u2019]\w+|\p{Hangul}+)")  # `'s`, or a Korean particle
_SEPARATOR = r"(?:[,;:|/&+·،，、；：\p{Pd}])"
_CLOSER = r"[.!?)。！？）।]"


def fill(template: str, values: Mapping[str, str], facts: Facts, lang: str) -> str:
    """`values` are by slot, and stand in the caption exactly as they are."""
    text = tidy(template, lang)
    # From the right, so that in "by X in Y" the first slot is seen to end its phrase.
    for slot in reversed([slot for slot in SLOT.findall(text) if slot not in values]):
        before, _, after = text.rpartition(slot)
        text = _closed(before, slot, after, facts.usage[lang], lang)
    for slot in SLOT.findall(text):
        before, _, after = text.partition(slot)
        if key_of(values[slot]) in facts.uninflected and after.startswith(("'", "\u2019")):
            after = _ENDING.sub("", after)
        text = _joined(before, values[slot] + after, lang)
    return text


def _closed(before: str, slot: str, after: str, usage: Usage, lang: str) -> str:
    """The sentence without the slot that stood between these two parts."""
    after = _ENDING.sub("", after)
    following = next(iter(tokens(after, lang)), "")
    if primary(lang) in POSTPOSITIONS:
        for word in tokens(after, lang)[:MOST_CONNECTORS]:
            if word not in usage.connectors:
                break
            after = after.lstrip()[len(word) :]
    ends_phrase = slot in usage.heads or not is_word(following) or following in usage.connectors
    if ends_phrase and (primary(lang) == "zh" or primary(lang) not in POSTPOSITIONS):
        for word in tokens(before, lang)[::-1][:MOST_CONNECTORS]:
            if word not in usage.connectors:
                break
            before = before.rstrip()[: -len(word)]

    if regex.search(r"[(\[（\"“«]\s*$", before) and regex.match(r"\s*[)\]）\"”»]", after):
        before, after = before.rstrip()[:-1], after.lstrip()[1:]
    if not before.strip():
        after = regex.sub(rf"^(?:\s|{_SEPARATOR}|{_CLOSER})+", "", after)
        after = after[:1].upper() + after[1:] if slot in usage.capitals else after
    elif regex.match(rf"\s*(?:{_SEPARATOR}|{_CLOSER}|$)", after):
        before = regex.sub(rf"\s*{_SEPARATOR}\s*$", "", before)
        if regex.search(rf"{_CLOSER}\s*$", before):
            after = regex.sub(r"^\s*[.。]", "", after)
    return tidy(_joined(before, after, lang), lang)


def _joined(before: str, after: str, lang: str) -> str:
    """English `a` and `an` follow the next word, where its first letter decides."""
    article = primary(lang) == "en" and regex.search(r"(?<=^| )([Aa])n? $", before)
    first = after.lstrip()[:1].lower()
    if article and first.isalpha() and first not in "hu":
        before = before[: article.end(1)] + ("n " if first in "aeio" else " ")
    return before + after
