"""A table as its vendor lays it out: which rows count, and which pictures a cell describes."""

import csv
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from unicodedata import normalize

from .cells import cell_text, mostly
from .ids import names_in
from .rows import ItemId
from .table import Record, Table

MARKS = ("||", "|", ";", ",")  # between values, the rarest in prose first
_DEFAULT_VIEWS = ("", "admin", "default")
_LAYOUTS = tomllib.loads(Path(__file__).with_name("layouts.toml").read_text())


@dataclass(frozen=True)
class Listing:
    """How a cell lists values."""

    separator: str
    escape: str = ""  # of a value's own separator: a backslash, or quotes as in CSV

    def split(self, cell: str) -> list[str]:
        if self.escape == '"':
            line = re.sub(r"[\r\n]", " ", cell)
            return next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        parts = re.split(rf"(?<!\\){re.escape(self.separator)}", cell)
        return [part.replace(f"\\{self.separator}", self.separator) for part in parts]

    def join(self, values: list[str]) -> str:
        return self.separator.join(map(self._kept_whole, values))

    def _kept_whole(self, value: str) -> str:
        if self.escape == '"':
            needs = self.separator in value or value.startswith('"')
            return '"' + value.replace('"', '""') + '"' if needs else value
        if self.escape:
            return value.replace(self.separator, self.escape + self.separator)
        # Without an escape the mark must go. A number keeps a comma's look-alike.
        value = re.sub(r"(?<=\d),(?=\d)", "\u201a", value) if self.separator == "," else value
        return re.sub(rf" *[{re.escape(self.separator)}]+ *", " ", value).strip()


@dataclass(frozen=True)
class Layout:
    """An entry of layouts.toml. Columns are regular expressions for their `plain_name`."""

    name: str = ""
    signs: Sequence[str] = ()  # it is recognised by a header that has each of these
    pictures: Sequence[str] = ()  # where an item's pictures are, its main one first
    labels: Mapping[str, str] = field(default_factory=dict)  # texts for one column's pictures each
    separator: str = ""  # with `escape`, its `Listing`
    escape: str = ""
    item: str = ""  # rows that agree in this are one item, and the first has its fields
    per_row: str = ""  # but each row has its own of these
    view: str = ""  # rows with a code here repeat an item for another store or language
    suffix: str = ""  # a field has a column for each such ending, which may name a language


class Catalogue:
    """A row is known by its `Record.line`, and a column by its index."""

    def __init__(self, table: Table, ids: Sequence[int], rows: Sequence[Record] | None = None):
        self.table, self.ids, self.layout = table, list(ids), layout_of(table)
        self.rows = {row.line: row for row in (table.rows() if rows is None else rows)}
        for view in table.named(self.layout.view):
            codes = {line: row.cells[view].strip().lower() for line, row in self.rows.items()}
            found = {code for line, code in codes.items() if not self.rows[line].is_blank}
            kept = next((code for code in _DEFAULT_VIEWS if code in found), min(found, default=""))
            if kept not in _DEFAULT_VIEWS and len(found) > 1:
                raise table.refusal("has several store views, and no default", "Keep one's rows.")
            self.rows = {line: row for line, row in self.rows.items() if codes[line] == kept}
        self._first: dict[int, Record] = {}  # for an item's later rows
        for item in table.named(self.layout.item)[:1]:
            firsts: dict[str, Record] = {}
            for line, row in self.rows.items():
                key = normalize("NFKC", row.cells[item]).casefold().strip(" .")
                if key and firsts.setdefault(key, row) is not row:
                    self._first[line] = firsts[key]
        self.pictures, self._lists_texts = cache(self._pictures), cache(self._has_text_for_each)

    def cell(self, line: int, column: int) -> str:
        """Its text. An item's later rows have that of its first, where theirs is blank."""
        first = self._first.get(line, self.rows[line])
        return cell_text(self.rows[line].cells[column].strip() or first.cells[column])

    def holds(self, line: int, column: int) -> bool:
        """Whether a text of this column belongs in this row, and not in its item's first."""
        if line not in self._first:
            return True
        own = self.table.named(self.layout.per_row)
        return column in own and self.ids != self.table.named(self.layout.item)[:1]

    def text_for_each(self, line: int, column: int) -> Listing | None:
        """How this cell lists a text for each of its pictures, if it does."""
        if self._labelled(column):
            return Listing(self.layout.separator, self.layout.escape)
        several = len(self.pictures(column)[line]) > 1
        return self._like_pictures(line) if several and self._lists_texts(column) else None

    def _pictures(self, column: int | None) -> dict[int, list[ItemId]]:
        """By row, those that this column's text describes. Without a column, the row's own."""
        groups, columns = [self.ids] if self.ids else [], picture_columns(self.table)
        if columns and self.ids == columns[:1]:
            groups = [[index] for index in self._labelled(column) or columns]
        found = {
            line: [name for group in groups for name in self._names(row, group)]
            for line, row in self.rows.items()
        }
        for line, first in self._first.items():
            if column is None or self.holds(line, column):
                continue
            if not self.rows[line].cells[column].strip():
                found[first.line] += found[line]
                found[line] = []
        if len(groups) > 1 or self._first:
            return {line: list(dict.fromkeys(names)) for line, names in found.items()}
        return found

    def _names(self, row: Record, columns: Sequence[int]) -> list[ItemId]:
        if len(columns) > 1:
            cells = [row.cells[index].strip() for index in columns]
            return ["_".join(cells)] if any(cells) else []
        names: list[ItemId] = []
        for one in row.listed(columns[0]):
            if isinstance(one, str):
                names += names_in(one)
            elif isinstance(one, int) or (isinstance(one, float) and one.is_integer()):
                names.append(int(one))
            elif row.cells[columns[0]]:
                raise self.table.fault(row, f"the id {one!r:.60} is no text or whole number")
        return names

    def _labelled(self, column: int | None) -> list[int]:
        """The column of pictures that this one has the texts of."""
        named = self.table.named
        return [i for a, b in self.layout.labels.items() if column in named(a) for i in named(b)]

    def _like_pictures(self, line: int) -> Listing | None:
        row = self.rows[line]
        marks = (mark for mark in MARKS if mark in row.cells[self.ids[0]] and not row.values)
        return next(map(Listing, marks), None)

    def _has_text_for_each(self, column: int) -> bool:
        """In a table of no vendor, a plural name says so, or bars as between the pictures do."""
        agreeing = [
            "|" in listing.separator and len(listing.split(cell)) == len(names)
            for line, names in self.pictures(column).items()
            if names[1:] and (cell := self.rows[line].cells[column])
            if (listing := self._like_pictures(line))
        ]
        return column in self.table.named(".*(alt(text)?|label)s") or mostly(bool, agreeing)


def layout_of(table: Table) -> Layout:
    fitting = (name for name, keys in _LAYOUTS.items() if all(map(table.named, keys["signs"])))
    return next((Layout(name, **_LAYOUTS[name]) for name in fitting), Layout())


def picture_columns(table: Table) -> list[int]:
    """Those of its layout that are not empty. As the ids, the first stands for them all."""
    return table.filled(layout_of(table).pictures)


def spellings(table: Table, field: str) -> list[int]:
    """The columns of one field, such as `dc.title`, `dc.title[]` and `dc.title[en_US]`."""
    suffix, wanted = layout_of(table).suffix, field.strip().casefold()
    stems = [re.sub(suffix, "", name.strip()).casefold() for name in table.header]
    return [index for index, stem in enumerate(stems) if suffix and stem == wanted]
