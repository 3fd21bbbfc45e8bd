"""A table of what is known about each picture: an id or file name, and a column for each fact."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from ..errors import UserError, some_of, warn
from ..reading.catalogue import Catalogue, picture_columns
from ..reading.columns import id_columns
from ..reading.header import ITEM_COLUMNS
from ..reading.ids import bare_id, names_in
from ..reading.named_files import FilePath, NamesByFile
from ..reading.table import Table, plain_name
from ..reading.tables import read_table
from ..reading.values import RowReader
from ..storage import file_hash
from ..text.row import Columns, Row


@dataclass(eq=False, repr=False)
class FactsTable:
    table: Table
    ids: int  # the index of that column
    columns: Mapping[str, int]  # of the facts
    files: Sequence[FilePath]  # which are matched with the rows all at once
    encoding: str
    hash: str  # of the file, as it was read

    def __post_init__(self) -> None:
        self._lines: dict[str, list[int]] = defaultdict(list)
        self.catalogue = Catalogue(self.table, [self.ids])
        for line, names in self.catalogue.pictures(None).items():
            for name in names:
                self._lines[str(name)].append(line)
        # The table of one folder may also serve for copies of its pictures in another.
        home = Path(os.path.abspath(self.table.path)).parent
        at_home = all(Path(os.path.abspath(file)).is_relative_to(home) for file in self.files)
        self.names = NamesByFile(self._lines, self.files, [home] if at_home else [])
        self.reader = cache(lambda x: RowReader(self.catalogue, [*x.cells], x.keywords))

    def current(self) -> "FactsTable":
        """To fill. It is read again only if the user has changed it since."""
        if self.table.path.is_file() and file_hash(self.table.path) == self.hash:
            return self
        return read_facts(self.table.path, [], self.files, self.encoding)

    def lines_of(self, path: FilePath) -> list[int]:
        """A picture may have several rows, as a product does for its sizes."""
        return [line for name in self.names[path] for line in self._lines[name]]

    def of(self, path: FilePath) -> dict[str, str]:
        """A picture's values, by column, on which its rows must agree. Blank cells are left out."""
        values: dict[str, str] = {}
        for column, index in self.columns.items():
            lines = {x: n for n in self.lines_of(path) if (x := self.catalogue.cell(n, index))}
            if len(lines) > 1:
                given = " and ".join(f"{value!r} in line {line}" for value, line in lines.items())
                raise UserError(f"{self.table.path}: the {column} of {path} is {given}. Keep one.")
            if lines:
                values[column] = next(iter(lines))
        return values

    def row(self, path: FilePath, lists: Columns) -> Row:
        """What it has in a model's columns. Where its rows differ, as variants do, it has none."""
        rows = [self.reader(lists).row(line) for line in self.lines_of(path)]
        found = {name: cell for row in rows for name, cell in row.items()}
        return {name: x for name, x in found.items() if all(r.get(name, x) == x for r in rows)}

    def check(self) -> None:
        """Say what the table lacks for its pictures. It may have rows for any others."""
        place, files = self.table.path, self.files
        self.names.matches.warn(place)
        values = {file: self.of(file) for file in files if self.names[file]}
        if files and not values and not self.names.matches.doubts:
            fault = f"has no row for any of the pictures, such as {Path(files[0]).name}"
            raise self.table.refusal(fault, "One column must hold the pictures' file names or ids.")
        if lost := [file for file in files if file not in values]:
            warn(f"{place} has no row for {len(lost):,} of the pictures: {some_of(lost)}.")
        for column in self.columns:
            if blank := [file for file, row in values.items() if column not in row]:
                warn(
                    f"{place}: {column} is blank for {len(blank):,} of the pictures, whose "
                    f"captions will have none: {some_of(blank)}."
                )


def read_facts(
    path: FilePath, facts: Sequence[str], files: Iterable[FilePath] = (), encoding: str = "utf-8"
) -> FactsTable:
    """`facts` are a model's, as in `Captioner.facts`. Other columns are passed over.

    With the pictures' `files`, the column of ids is found under any name, and a name that fits
    pictures in two of their folders is known to be ambiguous.
    """
    files, digest = list(files), file_hash(Path(path)) if Path(path).is_file() else ""
    table = read_table(Path(path), encoding, [*facts, *ITEM_COLUMNS])
    columns = {fact: index for fact in facts if (index := table.find(fact)) is not None}
    others = [plain_name(name) for i, name in enumerate(table.header) if i not in columns.values()]
    for fact in (fact for fact in facts if fact not in columns):
        if not columns or get_close_matches(plain_name(fact), others, cutoff=0.75):
            advice = f"The model's facts are: {', '.join(facts)}. Name the columns so."
            raise table.refusal(f"has no column {fact!r}", advice)
        warn(f"{path} has no column {fact!r}, so no caption will state that fact.")
    ids = _id_column(table, {bare_id(os.fspath(file)).casefold() for file in files})
    pictures = picture_columns(table)
    ids = pictures[0] if ids in pictures else ids
    return FactsTable(table, ids, columns, files, encoding, digest)


def _id_column(table: Table, pictures: set[str]) -> int:
    """The first with a name such as `image` that names a picture, or the one that names most."""
    rows, named = table.rows(), id_columns(table)

    def matches(index: int) -> int:
        names = (name for row in rows for name in names_in(row.cells[index]))
        return len(pictures.intersection(bare_id(name).casefold() for name in names))

    if not pictures:
        return named[0] if named else 0
    first = next(filter(matches, named), None)
    return max([*named, *range(table.width)], key=matches) if first is None else first
