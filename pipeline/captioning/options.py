"""The keywords that steer `Captioner.caption`, and their checks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated

import regex
from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict  # pydantic refuses that of Python 3.11

from ..errors import UserError
from ..reading.rows import clean
from ..reading.table import plain_name
from ..text.row import Columns
from ..text.segment import SLOT
from .cells import row_of
from .corrections import Corrections
from .facts_table import FactsTable
from .request import Request
from .result import certainty_level

MOST_PHRASES = 10  # in `must`; each one takes a share of the beams
MOST_WORDS = 1_000  # in `never`
LONGEST_PHRASE = 200  # characters
_COMMA = r"(?<!\d),|,(?!\d)|[，、،]"


@with_config(ConfigDict(arbitrary_types_allowed=True, extra="forbid"))
class Options(TypedDict, total=False):
    frames: Annotated[int, Field(ge=1)]  # of a video; by default 8
    facts: Mapping[str, str | int | None] | FactsTable | None  # a mapping holds for every input
    must: str | Sequence[str] | None  # words or phrases, between commas
    never: str | Sequence[str] | None  # words, between commas or spaces
    min_chars: Annotated[int | None, Field(ge=0)]
    max_chars: Annotated[int | None, Field(ge=1)]
    alternatives: Annotated[int | None, Field(ge=0, le=20)]
    corrections: Corrections | None
    # What is below it is blank, and gives `Unmet` if that is all.
    min_certainty: Annotated[float | None, BeforeValidator(certainty_level)]


_OPTIONS = TypeAdapter(Options)


class Steering:
    """`Options`, checked for a model that has these `facts` and `lists`."""

    def __init__(self, given: Options, facts: Sequence[str], lists: Columns) -> None:
        try:
            options = _OPTIONS.validate_python(given)
        except ValidationError as error:
            fault = error.errors()[0]
            raise UserError(f"{fault['loc'][0]}: {fault['msg']}.") from error
        self.frames, self.level = options.get("frames", 8), options.get("min_certainty")
        self.corrections, self._lists = options.get("corrections") or Corrections(), lists
        known = options.get("facts")
        self.table = known if isinstance(known, FactsTable) else None
        values = _values(known, [*facts, *lists.cells]) if isinstance(known, Mapping) else {}
        shortest, longest = options.get("min_chars"), options.get("max_chars")
        if shortest and longest and shortest > longest:
            raise UserError(f"No caption has {shortest} to {longest} characters.")
        self._request = Request(
            {column: value for column, value in values.items() if column in facts},
            _phrases("must", options.get("must"), _COMMA, MOST_PHRASES),
            _phrases("never", options.get("never"), rf"{_COMMA}|\s", MOST_WORDS),
            shortest,
            longest,
            options.get("alternatives") or 0,
            row_of(values, lists),
        )

    def request_for(self, path: str) -> Request:
        if not self.table:
            return replace(self._request, path=path)
        facts, row = self.table.of(path), self.table.row(path, self._lists)
        return replace(self._request, path=path, facts=_values(facts, [*facts]), row=row)


def _values(facts: Mapping[str, str | int | None], declared: Sequence[str]) -> dict[str, str]:
    """Those that are not blank, under the model's spelling of each column."""
    columns, values = {plain_name(column): column for column in declared}, {}
    for column, value in facts.items():
        if plain_name(column) not in columns:
            known = f"It has: {', '.join(declared)}." if declared else "`init --fact` declares one."
            raise UserError(f"This model has no fact {column!r}. {known}")
        if value is not None and (text := _plain(str(value))):
            values[columns[plain_name(column)]] = text
    return values


def _phrases(name: str, given: str | Sequence[str] | None, separator: str, most: int) -> list[str]:
    texts = [given] if isinstance(given, str) else given or []
    parts = (_plain(part) for text in texts for part in regex.split(separator, text))
    phrases = list(dict.fromkeys(filter(None, parts)))
    if len(phrases) > most or any(len(phrase) > LONGEST_PHRASE for phrase in phrases):
        raise UserError(f"`{name}` takes at most {most:,} entries of {LONGEST_PHRASE} characters.")
    return phrases


def _plain(text: str) -> str:
    return clean(SLOT.sub("", text))
