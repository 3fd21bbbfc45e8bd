"""What the user asks of one caption, as constraints on the search in a model's own tokens."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import regex

from ..decoding.constraints import Constraints, Need, Phrase
from ..errors import UserError
from ..languages import tidy
from ..text.facts import Usage
from ..text.mentions import JOINED, LETTER
from ..text.row import Row
from ..text.segment import SLOT, SLOTS
from ..text.slots import fill
from ..text.vocabulary import Vocabulary

CONNECTOR_CHARS = 10  # about as many as in ", by the"


@dataclass(frozen=True)
class Request:
    facts: Mapping[str, str] = field(default_factory=dict)  # by column; none is blank
    must: Sequence[str] = ()  # words or phrases
    never: Sequence[str] = ()  # words
    min_chars: int | None = None
    max_chars: int | None = None
    alternatives: int = 0
    row: Row = field(default_factory=dict)  # the values that it already has in the model's columns
    path: str = ""  # the picture's name in the result

    def __str__(self) -> str:
        """As in "a caption with 'red', of at most 30 characters"."""
        wanted = [*self.facts.values(), *self.must]
        parts = [
            wanted and f"with {', '.join(map(repr, wanted))}",
            self.never and f"without {', '.join(map(repr, self.never))}",
            self.min_chars and f"of at least {self.min_chars} characters",
            self.max_chars and f"of at most {self.max_chars} characters",
        ]
        return " and ".join(part for part in parts if isinstance(part, str))


class Rules:
    """One request, for one language of a model. A request that contradicts itself is refused."""

    def __init__(self, request: Request, vocabulary: Vocabulary, lang: str, stand_in: int) -> None:
        """`stand_in` is the token that the decoder reads for a word that it cannot spell."""
        self.request, self._vocabulary, self._lang = request, vocabulary, lang
        self._stand_in, self._facts = stand_in, vocabulary.facts
        slots = self._facts.slots
        self._values = {
            slots[column]: value
            for column, value in request.facts.items()
            if slots[column] in self._facts.usage[lang].slots
        }
        self._must = {phrase: _pattern(phrase) for phrase in (tidy(p, lang) for p in request.must)}
        self._never = _any([_words(word.lower(), any_case=True) for word in request.never])
        self.caption = cache(self._caption)
        for wanted in [*self._values.values(), *self._must]:
            if self._never and (clash := self._never.search(wanted)):
                raise UserError(f"the caption must hold {wanted!r}, and never {clash[0]!r}")

    @property
    def given(self) -> str:
        """The words that are the user's own."""
        return " ".join([*self._values.values(), *self._must])

    def constraints(self) -> Constraints | None:
        """None where plain beam search will do."""
        if not (self._facts.columns or str(self.request)):
            return None
        needs = [self._slot_need(slot, value) for slot, value in self._values.items()]
        for phrase, pattern in self._must.items():
            others = [*self._values.values(), *(p for p in self._must if len(p) > len(phrase))]
            if not any(map(pattern.search, others)):
                needs.append(self._phrase_need(phrase, pattern))
        banned = [self._never.pattern] if self._never else []
        if self._facts.columns:  # a slot stands once, and is no part of a word
            banned.append(rf"([{SLOTS}])(?:{LETTER}|.*\1)|{LETTER}[{SLOTS}]")
        growth = {slot: len(value) - 1 for slot, value in self._values.items()}
        usage = self._facts.usage.get(self._lang, Usage())
        empty = [slot for slot in usage.slots if slot not in self._values]
        growth |= dict.fromkeys(empty, -2)  # it goes, with a space
        # The words that lead up to an empty slot will go too, so a draft may be longer.
        spare = CONNECTOR_CHARS * sum(slot in usage.heads for slot in empty)
        limits = self.request.min_chars or 0, (self.request.max_chars or math.inf) + spare
        return Constraints(needs, _any(banned), *limits, growth, cache(self.accepts))

    def accepts(self, draft: str) -> bool:
        """Whether the caption of this draft is all that was asked for."""
        caption, request = self.caption(draft), self.request
        if not (request.min_chars or 1) <= len(caption) <= (request.max_chars or math.inf):
            return False
        if self._never and self._never.search(caption):
            return False
        if not all(pattern.search(caption) for pattern in self._must.values()):
            return False
        if not all(draft.count(slot) == 1 for slot in self._values):
            return False
        for pattern in self._must.values():  # the user may name what the model may not guess
            draft = pattern.sub(SLOTS[0], draft)
        return not (self._facts.names and any(map(self._facts.finder.find, SLOT.split(draft))))

    def _caption(self, draft: str) -> str:
        return fill(draft, self._values, self._facts, self._lang)

    def _slot_need(self, slot: str, value: str) -> Need:
        known = self._vocabulary.positions[self._lang]
        phrases = [Phrase(text, (known[text],)) for text in (f" {slot}", slot) if text in known]
        return Need(regex.compile(slot), phrases, len(value))

    def _phrase_need(self, phrase: str, pattern: regex.Pattern[str]) -> Need:
        """The corpus's own capitals are tried too, unless the user has typed some."""
        cases = dict.fromkeys([phrase, phrase.lower(), phrase.capitalize(), phrase.title()])
        spelt = [Phrase(*self._vocabulary.spell(case, self._lang)) for case in cases]
        typed, pieces = spelt[0], list(self._vocabulary.positions[self._lang])
        exact = [p for p in spelt if "".join(pieces[token] for token in p.tokens) == p.text]
        fewest = min((len(p.tokens) for p in exact), default=0)
        phrases = [
            p if phrase.islower() else Phrase(typed.text, p.tokens)
            for p in exact
            if len(p.tokens) == fewest
        ]
        rough = Phrase(typed.text, typed.tokens or (self._stand_in,))
        return Need(pattern, phrases or [rough], len(phrase))


def _pattern(phrase: str) -> regex.Pattern[str]:
    return regex.compile(f"(?V1){_words(phrase, any_case=phrase.islower())}")


def _words(text: str, any_case: bool) -> str:
    """A pattern for these whole words. In a script without spaces, any place may be an edge."""
    body = regex.escape(text).replace("'", "['\u2019]")
    start, end = (regex.match(JOINED, char) is None for char in (text[0], text[-1]))
    return f"(?<!{LETTER})" * start + (f"(?i:{body})" if any_case else body) + f"(?!{LETTER})" * end


def _any(patterns: Sequence[str]) -> regex.Pattern[str] | None:
    return regex.compile("|".join(patterns), regex.V1) if patterns else None
