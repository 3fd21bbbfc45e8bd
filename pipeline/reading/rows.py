"""What every caption format is read into."""

import re
import unicodedata
from dataclasses import dataclass, field

ItemId = str | int
# Byte-order marks, anywhere in files joined with `cat`; NUL padding; a terminal's colour codes.
_INVISIBLE = re.compile(r"[\ufeff\0]|\x1b\[[\d;]*m")


@dataclass(frozen=True)
class Row:
    text: str  # empty where the file has a blank: dropping it would shift aligned files
    item: ItemId | None = None  # the picture or video that the text describes
    number: int | None = None  # the line, or the caption's number within its item
    lang: str | None = None  # only where the file itself says so
    split: str | None = None
    file: str | None = None  # the item's file, where that is not its id
    facts: tuple[str, ...] = ()  # the values of the columns that were asked for


@dataclass(frozen=True)
class Captions:
    format: str
    rows: list[Row]
    skipped: list[str] = field(default_factory=list)  # lines passed over, with the reason
    columns: str = ""  # what a table's columns were taken for

    @property
    def languages(self) -> list[str]:
        return list(dict.fromkeys(row.lang for row in self.rows if row.lang))

    @property
    def has_items(self) -> bool:
        return any(row.item is not None for row in self.rows)


def clean(text: str) -> str:
    """One spelling for what looks the same, so that it is embedded once."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", text)).split())
