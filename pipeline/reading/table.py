"""A header and rows of cells, whatever file they came from."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import UserError


class Record(NamedTuple):
    line: int  # where it starts, from 1; a sheet's row; a JSON record's number
    cells: list[str]
    values: Sequence[Any] = ()  # the same cells with their types, where a format has lists

    @property
    def is_blank(self) -> bool:
        return not any(map(str.strip, self.cells))

    def listed(self, index: int) -> list[Any]:
        """A cell's values: several only where its format has lists."""
        value = (self.values or self.cells)[index]
        return value if isinstance(value, list) else [value]


class Dialect(NamedTuple):
    separator: str
    line_end: str
    bom: bool


@dataclass(frozen=True)
class Roles:
    """What a table's columns are taken for. Each is an index."""

    texts: Sequence[tuple[int, str | None]] = ()  # with the language, if the column has one
    ids: Sequence[int] = ()  # their values are joined
    facts: Sequence[int] = ()
    split: int | None = None
    lang: int | None = None  # names each row's language
    number: int | None = None  # of the caption within its item
    file: int | None = None  # the item's file, where that is not its id


@dataclass(frozen=True)
class Table:
    path: Path
    format: str
    header: list[str]  # as written; empty if the first row is data
    records: list[Record]  # all below the header as they are: blank, short and long ones too
    above: list[Record] = field(default_factory=list)  # a title, and blank rows
    roles: Roles | None = None  # where the format itself fixes them
    warnings: list[str] = field(default_factory=list)  # of what the file holds beside this table
    sheet: str | None = None  # of a workbook
    dialect: Dialect | None = None  # of a text file with separators
    lines: Sequence[str] = ()  # of such a file
    predicted: dict | None = None  # the `Columns` of a corpus that a stage has written

    @cached_property
    def width(self) -> int:
        return len(self.header) or max((len(record.cells) for record in self.records), default=0)

    @property
    def place(self) -> str:
        return f"{self.path} (sheet {self.sheet})" if self.sheet else str(self.path)

    @cached_property
    def named(self) -> Callable[[str], list[int]]:
        """The columns whose `plain_name` matches a regular expression."""
        names = [plain_name(name) for name in self.header]
        return cache(
            lambda pattern: [i for i, x in enumerate(names) if x and re.fullmatch(pattern, x)]
        )

    def filled(self, patterns: Sequence[str]) -> list[int]:
        """The columns so named that are not empty, in the order of the patterns."""
        return [i for pattern in patterns for i in self.named(pattern) if self.sample(i, 1)]

    def find(self, name: str | int) -> int | None:
        """A column's index, by its name in any case, or by its number from 1."""
        wanted = str(name).strip()
        if self.sheet and wanted.casefold().startswith(f"{self.sheet}!".casefold()):
            wanted = wanted[len(self.sheet) + 1 :]
        if wanted.isdecimal() and 0 < int(wanted) <= self.width:
            return int(wanted) - 1
        for spell in (str.strip, plain_name):
            found = [i for i, cell in enumerate(self.header) if "" != spell(cell) == spell(wanted)]
            if len(found) > 1:
                raise self.refusal(f"has {len(found)} columns named {name!r}", "Give its number.")
            if found:
                return found[0]
        return None

    def column(self, name: str | int, advice: str = "Give one's name or number.") -> int:
        """As `find`, but a missing column is refused."""
        if (index := self.find(name)) is None:
            raise self.refusal(f"has no column {str(name)!r}", advice)
        return index

    def name(self, index: int) -> str:
        """What a user would type for this column."""
        name = " ".join(self.header[index].split()) if self.header else ""
        unclear = not name or name.isdecimal() or self.header.count(self.header[index]) > 1
        return str(index + 1) if unclear else name

    def sample(self, index: int, most: int = 50) -> list[str]:
        """A column's first cells that are not blank."""
        cells = (row.cells[index].strip() for row in self.records if index < len(row.cells))
        return list(islice(filter(None, cells), most))

    def refusal(self, fault: str, advice: str) -> UserError:
        """The fault, each column with a sample value, and the advice."""
        lines = []
        for i in range(self.width):
            name = f"{shortened(self.header[i])}: " if self.header else ""
            lines.append(f"{i + 1:>4}  {name}{shortened(''.join(self.sample(i, 1))) or '(empty)'}")
        start = f"{self.place} {fault}. Its columns are:"
        return UserError("\n".join([start, *lines, *self.warnings, advice]))

    def fault(self, record: Record, fault: str) -> UserError:
        unit = "record" if record.values else "line"
        return UserError(f"{self.place}, {unit} {record.line}: {fault}.")

    def rows(self, free_text: int | None = None) -> list[Record]:
        """The records that hold data, each as wide as the table."""
        return [self.fitted(row, free_text) for row in self.records if not row.is_blank]

    def fitted(self, record: Record, free_text: int | None = None) -> Record:
        """As wide as the table. If `free_text` is the last column, it keeps bare separators."""
        cells, width = record.cells, self.width
        if len(cells) == width:
            return record
        if not self.dialect or not "".join(cells[width:]).strip():
            return record._replace(cells=cells[:width] + [""] * (width - len(cells)))
        separator = self.dialect.separator
        if free_text == width - 1:
            *before, text = self.lines[record.line - 1].rstrip("\r").split(separator, free_text)
            if '"' not in "".join(before) and not text.lstrip().startswith('"'):
                return record._replace(cells=[*before, text])
        advice = f'Name each column, and put a cell that holds {separator!r} in "quotes"'
        raise self.fault(record, f"{len(cells)} cells, but the header has {width}. {advice}")


def plain_name(name: str) -> str:
    """Without its case, spaces and punctuation: `bodyhtml` for `Body (HTML)`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def shortened(text: str, most: int = 60) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def table_of(path: Path, kind: str, records: Iterable[Any], roles: Roles | None = None) -> Table:
    """Each key becomes a column, and an inner key one such as `translation.de`."""
    flat = [dict(_flat(x if isinstance(x, dict) else {"text": x})) for x in records]
    header = list(dict.fromkeys(key for record in flat for key in record))
    rows = ([*map(record.get, header)] for record in flat)
    found = [Record(number, [*map(as_cell, row)], row) for number, row in enumerate(rows, 1)]
    return Table(path, kind, header, found, roles=roles)


def as_cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return " | ".join(filter(None, map(as_cell, value)))
    if isinstance(value, float) and value.is_integer():  # as pandas and spreadsheets keep 7
        return str(int(value))
    return "" if value is None or value != value else str(value)  # NaN differs from itself


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and all(isinstance(x, dict) for x in value):
            lists: dict[str, list[Any]] = {}
            for entry in value:
                for name, inner in _flat(_by_speaker(entry), f"{prefix}{key}."):
                    lists.setdefault(name, []).extend(inner if isinstance(inner, list) else [inner])
            yield from lists.items()
        else:
            yield f"{prefix}{key}", value


def _by_speaker(entry: dict[str, Any]) -> dict[str, Any]:
    """A chat's questions and answers are two columns, so that one can be chosen."""
    for speaker, text in (("from", "value"), ("role", "content")):
        if speaker in entry and text in entry:
            return {str(entry[speaker]): entry[text]}
    return entry
