"""Declared facts, such as a brand. In training, a slot stands where a sentence names one.

So the decoder learns where a value goes, and never a value. A sentence with slots is a template.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import regex

from ..errors import UserError, warn
from ..languages import tidy
from .connectors import connectors_of, is_word, tokens
from .mentions import Finder, Mention, find_inflected, key_of, units
from .segment import SLOT, SLOTS

USUALLY = 0.8  # the share from which a pattern counts as the corpus's rule
ENOUGH = 10  # the fewest cases that show a rule
LONGEST_NAME = 2  # in words, of a value that is recognised by its place alone

Cells = Mapping[str, Sequence[str]]  # by column: each sentence's value, or ""


@dataclass(frozen=True)
class Usage:
    """How the sentences of one language state the facts."""

    slots: list[str] = field(default_factory=list)  # those that occur
    heads: list[str] = field(default_factory=list)  # those that usually end a phrase
    capitals: list[str] = field(default_factory=list)  # those whose values mostly have a capital
    connectors: list[str] = field(default_factory=list)  # such as `by`: they need what they join
    cues: dict[str, str] = field(default_factory=dict)  # words, or "" for the start, and their slot
    words: list[str] = field(default_factory=list)  # the corpus's, outside its slots

    @cached_property
    def known(self) -> set[str]:
        return set(self.words)


@dataclass(frozen=True)
class Facts:
    columns: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)  # keys that are no plain words; their slot
    uninflected: list[str] = field(default_factory=list)  # keys that never take `'s` or the like
    usage: dict[str, Usage] = field(default_factory=dict)  # by language

    @property
    def slots(self) -> dict[str, str]:
        """By column."""
        return dict(zip(self.columns, SLOTS, strict=False))

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.names)

    def templates(self, texts: Sequence[str], lang: str, cells: Cells | None = None) -> list[str]:
        """Without `cells`, or where one is blank, a value is recognised by its name or place."""
        if not self.columns:
            return list(texts)
        usage = self.usage.get(lang, Usage())
        found = []
        for row, text in enumerate(texts):
            values = {self.slots[column]: cell[row] for column, cell in (cells or {}).items()}
            text = _without_own(tidy(SLOT.sub("", text), lang), values)[0]
            for name in reversed(self.finder.find(text)):
                text = _replaced(text, name, self.names[name.key])
            for cue, slot in usage.cues.items():
                text = text if slot in text else _without_stranger(text, cue, slot, usage.known)
            found.append(text)
        return found

    def stated(self, text: str) -> dict[str, str]:
        """By column, the values that are recognised by their names."""
        columns = dict(zip(SLOTS, self.columns, strict=False))
        return {columns[self.names[x.key]]: text[x.start : x.end] for x in self.finder.find(text)}

    def agree(self, text: str, lang: str, values: Mapping[str, str]) -> bool:
        """Whether a text states these values, by column, and no others."""
        given = {self.slots[column]: value for column, value in values.items()}
        rest, stated = _without_own(text, given)
        others = any(map(self.finder.find, SLOT.split(rest)))
        return not others and given.keys() & self.usage[lang].slots <= stated.keys()


def learn_facts(texts: Mapping[str, Sequence[str]], cells: Cells) -> Facts:
    """`texts` are by language, and aligned with the cells."""
    if len(cells) > len(SLOTS):
        raise UserError(f"A corpus can have at most {len(SLOTS)} facts.")
    if not cells:
        return Facts()
    facts = _learn_names(texts, cells)
    usage = {lang: _learn_usage(facts, lines, lang, cells) for lang, lines in texts.items()}
    for column, slot in facts.slots.items():
        silent = [lang for lang in texts if slot not in usage[lang].slots]
        values = [*filter(None, cells[column])]
        if len(silent) == len(texts) and 2 * len(set(values)) >= len(values):
            raise UserError(
                f"No sentence holds its own value of the fact {column!r}, and few rows share one, "
                "so the model can learn nothing from it. Remove it from the corpus's facts."
            )
        if 0 < len(silent) < len(texts):
            warn(
                f"No sentence in {', '.join(silent)} holds its value of the fact {column!r}, so "
                "those captions will not state it."
            )
    return replace(facts, usage=usage)


def _learn_names(texts: Mapping[str, Sequence[str]], cells: Cells) -> Facts:
    """A value is a plain word, as `Denim` is, if it is commoner beside other values than alone."""
    slots = Facts(list(cells)).slots
    forms = {key_of(value): slots[column] for column in cells for value in sorted({*cells[column]})}
    own, inflected, rests = Counter[str](), set(), []
    for lang, lines in texts.items():
        for row, line in enumerate(lines):
            values = {slots[column]: cell[row] for column, cell in cells.items()}
            rest, stated = _without_own(tidy(line, lang), values)
            rests.append((rest, values))
            for slot, key in stated.items():
                forms.setdefault(key, slot)
                own[key] += 1
                if regex.search(rf"{slot}['\u2019]\w", rest):
                    inflected.add(key)
    finder = Finder(forms)
    elsewhere = Counter(
        name.key
        for rest, values in rests
        for name in finder.find(rest)
        if key_of(values[forms[name.key]]) not in ("", name.key)
    )
    names = {key: slot for key, slot in forms.items() if key and elsewhere[key] <= own[key]}
    uninflected = sorted(key for key in own.keys() - inflected if own[key] >= ENOUGH)
    return Facts(list(cells), names, uninflected)


def _learn_usage(facts: Facts, texts: Sequence[str], lang: str, cells: Cells) -> Usage:
    templates = facts.templates(texts, lang, cells)
    lines = [["", *tokens(text, lang), ""] for text in templates if text]
    pairs = Counter(pair for line in lines for pair in pairwise(line))
    count, last = Counter[str](), Counter[str]()
    for (word, following), times in pairs.items():
        count[word] += times
        last[word] += times * (not is_word(following))
    connectors = connectors_of((line[1:-1] for line in lines), lang)
    slots = [slot for slot in facts.slots.values() if count[slot]]
    heads = [
        slot
        for slot in slots
        if last[slot] + sum(pairs[slot, word] for word in connectors) >= count[slot] / 2
    ]
    # Only a sentence whose cell is filled shows for sure which words are no values.
    filled = [text for row, text in enumerate(templates) if all(c[row] for c in cells.values())]
    before = Counter(pair for text in filled for pair in pairwise(["", *tokens(text, lang)]))
    seen = Counter(word for text in filled for word in ["", *tokens(text, lang)])
    cues = {
        word: slot
        for (word, slot), times in before.items()
        if slot in slots and word not in slots and times >= max(ENOUGH, USUALLY * seen[word])
    }
    words = {word.key for text in filled for word in units(text)} if cues else set()
    capitals = [
        slot
        for column, slot in facts.slots.items()
        if 2 * sum(map(str.islower, cells[column])) < sum(map(bool, cells[column]))
    ]
    return Usage(slots, heads, capitals, sorted(connectors), cues, sorted(words))


def _without_own(text: str, values: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """With a slot for the first mention of each value; and by slot, the key of what stood there."""
    stated = {}
    for slot, value in sorted(values.items(), key=lambda pair: -len(pair[1])):
        if found := find_inflected(text, key_of(value)):
            start = text.find(value.strip(), max(found.start - 2, 0), found.end + 2)
            if start >= 0 and found.key == key_of(value):  # with its marks, as in `Yahoo!`
                found = Mention(start, start + len(value.strip()), found.key)
            text, stated[slot] = _replaced(text, found, slot), found.key
    return text, stated


def _without_stranger(text: str, cue: str, slot: str, known: set[str]) -> str:
    """Unknown words, just where the corpus nearly always has a value, are a value."""
    words = units(text)
    for first in _after(cue, words):
        run = words[first : first + LONGEST_NAME]
        cases = [text[word.start].isupper() for word in run]  # a name's words are written alike
        ends = (n for n, word in enumerate(run) if word.key in known or cases[n] != cases[0])
        size = next(ends, len(run))
        if 0 < size < len(words):
            return _replaced(text, Mention(run[0].start, run[size - 1].end, ""), slot)
    return text


def _after(cue: str, words: Sequence[Mention]) -> Iterator[int]:
    keys = ["", *(word.key for word in words)]
    return (place for place, key in enumerate(keys) if key == cue)


def _replaced(text: str, mention: Mention, slot: str) -> str:
    return text[: mention.start] + slot + text[mention.end :]
