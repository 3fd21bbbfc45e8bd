"""The keywords that steer `Captioner.caption`, and their checks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypedDict

import regex

from ..errors import UserError
from ..reading.rows import clean
from ..reading.table import plain_name
from ..text.row import Columns
from ..text.segment import SLOT
from .cells import row_of
from .corrections import Corrections
from .facts_table import FactsTable
from .request import Request

MOST_ALTERNATIVES = 20
MOST_PHRASES = 10  # in `must`; each one takes a share of the beams
MOST_WORDS = 1_000  # in `never`
LONGEST_PHRASE = 200  # characters
_COMMA = r"(?<!\d),|,(?!\d)|[，、،]"


class Options(TypedDict, total=False):
    facts: Mapping[str, str] | FactsTable | None  # a mapping holds for every input
    must: str | Sequence[str] | None  # words or phrases, between commas
    never: str | Sequence[str] | None  # words, between commas or spaces
    min_chars: int | None
    max_chars: int | None
    alternatives: int | None
    corrections: Corrections | None
    min_certainty: float | None  # what is below it is blank, and gives `Unmet` if that is all


@dataclass(frozen=True)
class Steering:
    """`Options`, checked."""

    request: Request
    table: FactsTable | None
    corrections: Corrections
    lists: Columns

    def request_for(self, path: str) -> Request:
        facts = _values(self.table.of(path)) if self.table else self.request.facts
        row = self.table.row(path, self.lists) if self.table else self.request.row
        return replace(self.request, path=path, facts=facts, row=row)


def checked(options: Options, declared: Sequence[str], lists: Columns) -> Steering:
    """`declared` are the model's facts."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    facts, corrections = options.get("facts"), options.get("corrections")
    if not isinstance(facts, Mapping | FactsTable | None):
        raise UserError("`facts` is a mapping from column to value, or comes from `read_facts`.")
    if not isinstance(corrections, Corrections | None):
        raise UserError("`corrections` is a `Corrections`, as from `read_corrections`.")
    given = _values(
        _declared(facts, [*declared, *lists.cells]) if isinstance(facts, Mapping) else {}
    )
    request = Request(
        {column: value for column, value in given.items() if column in declared},
        _phrases("must", options.get("must"), _COMMA, MOST_PHRASES),
        _phrases("never", options.get("never"), rf"{_COMMA}|\s", MOST_WORDS),
        _number("min_chars", options.get("min_chars"), 0),
        _number("max_chars", options.get("max_chars"), 1),
        _number("alternatives", options.get("alternatives"), 0) or 0,
        row_of(given, lists),
    )
    if request.max_chars and (request.min_chars or 0) > request.max_chars:
        raise UserError(f"No caption has {request.min_chars} to {request.max_chars} characters.")
    if request.alternatives > MOST_ALTERNATIVES:
        raise UserError(f"Ask for at most {MOST_ALTERNATIVES} alternatives.")
    table = facts if isinstance(facts, FactsTable) else None
    return Steering(request, table, corrections or Corrections(), lists)


def _declared(facts: Mapping[str, str], declared: Sequence[str]) -> dict[str, str]:
    """Under the model's spelling of each column."""
    columns = {plain_name(column): column for column in declared}
    for column, value in facts.items():
        if plain_name(str(column)) not in columns:
            known = f"It has: {', '.join(declared)}." if declared else "`init --fact` declares one."
            raise UserError(f"This model has no fact {column!r}. {known}")
        if not isinstance(value, str | int | None):
            raise UserError(f"The fact {column!r} must be text, not {value!r}.")
    return {columns[plain_name(c)]: str(value) for c, value in facts.items() if value is not None}


def _values(facts: Mapping[str, str]) -> dict[str, str]:
    return {column: text for column, value in facts.items() if (text := _plain(value))}


def _phrases(name: str, given: object, separator: str, most: int) -> tuple[str, ...]:
    texts = [given] if isinstance(given, str) else given or []
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise UserError(f"`{name}` is a text, or a list of texts.")
    parts = (_plain(part) for text in texts for part in regex.split(separator, text))
    phrases = tuple(dict.fromkeys(filter(None, parts)))
    if len(phrases) > most or any(len(phrase) > LONGEST_PHRASE for phrase in phrases):
        raise UserError(f"`{name}` takes at most {most:,} entries of {LONGEST_PHRASE} characters.")
    return phrases


def _number(name: str, given: object, least: int) -> int | None:
    if given is None or (type(given) is int and given >= least):
        return given
    raise UserError(f"`{name}` must be a whole number from {least}, not {given!r}.")


def _plain(text: str) -> str:
    return clean(SLOT.sub("", text))
