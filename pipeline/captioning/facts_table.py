"""A table of what is known about each picture: an id or file name, and a column for each fact."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from ..errors import UserError, some_of, warn
from ..reading.catalogue import Catalogue, picture_columns
from ..reading.columns import id_columns
from ..reading.ids import bare_id, names_in
from ..reading.named_files import FilePath, NamesByFile
from ..reading.names import ITEM_COLUMNS
from ..reading.table import Record, Table, plain_name
from ..reading.tables import read_table
from ..reading.values import RowReader
from ..text.row import Columns, Row


class FactsTable:
    def __init__(
        self,
        table: Table,
        ids: int,
        columns: Mapping[str, int],
        encoding: str = "utf-8",
        files: Sequence[FilePath] = (),
    ) -> None:
        """`ids` and the facts' `columns` are indexes into the table's rows."""
        self.table, self.ids, self._columns, self.encoding = table, ids, columns, encoding
        self.files = files
        self._rows: dict[str, list[Record]] = defaultdict(list)
        self.catalogue = Catalogue(table, [ids])
        for line, names in self.catalogue.pictures(None).items():
            for name in names:
                self._rows[str(name)].append(self.catalogue.rows[line])
        # The table of one folder may also serve for copies of its pictures in another.
        home = Path(os.path.abspath(table.path)).parent
        at_home = all(Path(os.path.abspath(file)).is_relative_to(home) for file in files)
        self._names = NamesByFile(self._rows, files, [home] if at_home else [])
        self.matches = self._names.matches
        self.reader = cache(lambda x: RowReader(self.catalogue, [*x.cells], x.keywords))

    def among(self, files: Sequence[FilePath]) -> "FactsTable":
        """The same table, matched with all of these pictures at once."""
        return FactsTable(self.table, self.ids, self._columns, self.encoding, files)

    def names_of(self, path: FilePath) -> list[str]:
        """The picture as the table spells it."""
        return self._names[path]

    def rows_of(self, path: FilePath) -> list[Record]:
        return [row for name in self._names[path] for row in self._rows[name]]

    def of(self, path: FilePath) -> dict[str, str]:
        """A picture's values, by column. Blank cells are left out."""
        return self._merged(os.fspath(path), self.rows_of(path))

    def row(self, path: FilePath, lists: Columns) -> Row:
        """What it has in a model's columns. Where its rows differ, as variants do, it has none."""
        rows = [self.reader(lists).row(row.line) for row in self.rows_of(path)]
        found = {name: cell for row in rows for name, cell in row.items()}
        return {name: x for name, x in found.items() if all(r.get(name, x) == x for r in rows)}

    def check(self, files: Sequence[FilePath]) -> None:
        """Say what the table lacks for these pictures. It may have rows for any others."""
        place = self.table.path
        self.matches.warn(place)
        values = {os.fspath(file): self.of(file) for file in files if self._names[file]}
        if files and not values and not self.matches.doubts:
            raise self.table.refusal(
                f"has no row for any of the pictures, such as {Path(files[0]).name}",
                "One column must hold the pictures' file names or ids.",
            )
        if lost := [file for file in files if os.fspath(file) not in values]:
            warn(f"{place} has no row for {len(lost):,} of the pictures: {some_of(lost)}.")
        for column in self._columns:
            if blank := [file for file, row in values.items() if column not in row]:
                warn(
                    f"{place}: {column} is blank for {len(blank):,} of the pictures, whose "
                    f"captions will have none: {some_of(blank)}."
                )

    def _merged(self, name: str, rows: Sequence[Record]) -> dict[str, str]:
        """A picture may have several rows, as a product does for its sizes, if they agree."""
        values: dict[str, str] = {}
        for column, index in self._columns.items():
            cells = ((self.catalogue.cell(row.line, index), row.line) for row in rows)
            lines = {value: line for value, line in cells if value}
            if len(lines) > 1:
                given = " and ".join(f"{value!r} in line {line}" for value, line in lines.items())
                raise UserError(f"{self.table.path}: the {column} of {name} is {given}. Keep one.")
            if lines:
                values[column] = next(iter(lines))
        return values


def read_facts(
    path: FilePath, facts: Sequence[str], files: Iterable[FilePath] = (), encoding: str = "utf-8"
) -> FactsTable:
    """`facts` are a model's, as in `Captioner.facts`. Other columns are passed over.

    With the pictures' `files`, the column of ids is found under any name, and a name that fits
    pictures in two of their folders is known to be ambiguous.
    """
    table = read_table(Path(path), encoding, [*facts, *ITEM_COLUMNS])
    columns = {fact: index for fact in facts if (index := table.find(fact)) is not None}
    others = [plain_name(name) for i, name in enumerate(table.header) if i not in columns.values()]
    for fact in (fact for fact in facts if fact not in columns):
        if not columns or get_close_matches(plain_name(fact), others, cutoff=0.75):
            advice = f"The model's facts are: {', '.join(facts)}. Name the columns so."
            raise table.refusal(f"has no column {fact!r}", advice)
        warn(f"{path} has no column {fact!r}, so no caption will state that fact.")
    files = list(files)
    ids = _id_column(table, {bare_id(os.fspath(file)).casefold() for file in files})
    pictures = picture_columns(table)
    return FactsTable(table, pictures[0] if ids in pictures else ids, columns, encoding, files)


def _id_column(table: Table, pictures: set[str]) -> int:
    """The first with a name such as `image` that names a picture, or the one that names most."""
    rows = table.rows()
    named = id_columns(table)

    def matches(index: int) -> int:
        names = (name for row in rows for name in names_in(row.cells[index]))
        return len(pictures.intersection(bare_id(name).casefold() for name in names))

    if not pictures:
        return named[0] if named else 0
    first = next(filter(matches, named), None)
    return max([*named, *range(table.width)], key=matches) if first is None else first
