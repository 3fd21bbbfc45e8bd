"""What every caption format is read into."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

ItemId = str | int
# Byte-order marks, anywhere in files joined with `cat`; NUL padding; a terminal's colour codes.
_INVISIBLE = re.compile(r"[\ufeff\0]|\x1b\[[\d;]*m")


@dataclass(frozen=True, slots=True)
class Row:
    text: str  # empty where the file has a blank: dropping it would shift aligned files
    item: ItemId | None = None  # the picture or video that the text describes
    number: int | None = None  # the line, or the caption's number within its item
    lang: str | None = None  # only where the file itself says so
    split: str | None = None
    file: str | None = None  # the item's file, where that is not its id
    facts: tuple[str, ...] = ()  # the values of the columns that were asked for
    also: tuple[str, ...] = ()  # more pictures that the text describes, as a product has
    line: int = 0  # of its record in the table

    @property
    def pictures(self) -> list[ItemId]:
        return [] if self.item is None else [self.file or self.item, *self.also]


def has_items(rows: Iterable[Row]) -> bool:
    return any(row.item is not None for row in rows)


def by_picture(rows: Iterable[Row]) -> Iterator[Row]:
    """A row that describes several pictures, once for each."""
    for row in rows:
        yield row
        yield from (replace(row, item=name, also=()) for name in row.also)


def clean(text: str) -> str:
    """One spelling for what looks the same, so that it is embedded once."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", text)).split())
