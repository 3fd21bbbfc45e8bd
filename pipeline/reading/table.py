"""A header and rows of cells, whatever file they came from."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import UserError


class Record(NamedTuple):
    line: int  # where it starts, from 1; a sheet's row; a record's number
    cells: list[str]
    values: Sequence[Any] = ()  # the same cells with their types, where the format has lists

    @property
    def is_blank(self) -> bool:
        return not any(map(str.strip, self.cells))


@dataclass(frozen=True)
class Dialect:
    separator: str
    line_end: str
    bom: bool


@dataclass(frozen=True)
class Table:
    path: Path
    format: str
    header: list[str]  # as written; empty if the first row is data
    records: list[Record]  # all below the header as they are: blank, short and long ones too
    above: list[Record] = field(default_factory=list)  # a title, and blank rows
    dialect: Dialect | None = None  # of a text file
    sheet: str | None = None  # of a workbook

    @property
    def width(self) -> int:
        return len(self.header) or max((len(record.cells) for record in self.records), default=0)

    def find(self, name: str | int) -> int | None:
        """A column's index, by its name in any case, or by its number from 1."""
        wanted = str(name).strip().removeprefix(f"{self.sheet}!")
        for spell in (str.strip, plain_name):
            found = [i for i, cell in enumerate(self.header) if spell(cell) == spell(wanted)]
            if len(found) > 1:
                raise self.refusal(f"has {len(found)} columns named {name!r}", "Give its number.")
            if found:
                return found[0]
        return int(wanted) - 1 if wanted.isdecimal() and 0 < int(wanted) <= self.width else None

    def column(self, name: str | int, advice: str = "Give one's name or number.") -> int:
        """As `find`, but a missing column is refused."""
        if (index := self.find(name)) is None:
            raise self.refusal(f"has no column {str(name)!r}", advice)
        return index

    def name(self, index: int) -> str:
        """What a user would type for this column."""
        name = " ".join(self.header[index].split()) if self.header else ""
        return name if name and self.header.count(self.header[index]) == 1 else str(index + 1)

    def refusal(self, fault: str, advice: str) -> UserError:
        """The fault, each column with a sample value, and the advice."""
        lines = []
        for i in range(self.width):
            cells = (r.cells[i] for r in self.records if i < len(r.cells) and r.cells[i].strip())
            sample = " ".join(next(cells, "(empty)").split())
            name = textwrap.shorten(self.header[i], 60) if self.header else ""
            lines.append(
                f"{i + 1:>4}  {name}{': ' * bool(name)}{sample[:60]}{'…' * (len(sample) > 60)}"
            )
        place = f"{self.path}, sheet {self.sheet}," if self.sheet else self.path
        return UserError("\n".join([f"{place} {fault}. Its columns are:", *lines, advice]))

    def rows(self, free_text: int | None = None) -> list[Record]:
        """The records that hold data, each as wide as the table.

        If the last column is `free_text`, unquoted separators in it are a part of its text.
        """
        width, header = self.width, [cell.strip("\ufeff ") for cell in self.header]
        return [
            record if len(record.cells) == width else self._fitted(record, width, free_text)
            for record in self.records
            if not record.is_blank and [cell.strip("\ufeff ") for cell in record.cells] != header
        ]

    def _fitted(self, record: Record, width: int, free_text: int | None) -> Record:
        cells, separator = record.cells, self.dialect.separator if self.dialect else ","
        if not "".join(cells[width:]).strip():
            return record._replace(cells=cells[:width] + [""] * (width - len(cells)))
        if free_text == width - 1:
            return record._replace(cells=[*cells[:free_text], separator.join(cells[free_text:])])
        raise UserError(
            f"{self.path}, line {record.line}: {len(cells)} cells, but the header has {width}. "
            f'Put a cell that holds {separator!r} in "quotes".'
        )


def plain_name(name: str) -> str:
    """Without its case, spaces and punctuation: `bodyhtml` for `Body (HTML)`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())
