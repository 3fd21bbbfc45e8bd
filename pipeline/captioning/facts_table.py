"""A table of what is known about each picture: an id or file name, and a column for each fact."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path

from ..errors import UserError, some_of, warn
from ..reading.cells import cell_text
from ..reading.columns import id_columns
from ..reading.ids import IdIndex, bare_id, names_in
from ..reading.names import ITEM_COLUMNS
from ..reading.shops import filled_down
from ..reading.table import Record, Table, plain_name
from ..reading.tables import read_table

FilePath = str | os.PathLike[str]


class FactsTable:
    def __init__(
        self, table: Table, ids: int, columns: Mapping[str, int], encoding: str = "utf-8"
    ) -> None:
        """`ids` and the facts' `columns` are indexes into the table's rows."""
        self.table, self.ids, self._columns = table, ids, columns
        self.encoding = encoding
        self._rows: dict[str, list[Record]] = defaultdict(list)
        for row in filled_down(table, table.rows(), columns.values()):
            for name in names_in(row.cells[ids]):
                self._rows[name].append(row)
        self._index = IdIndex(((name, name) for name in self._rows), str(table.path))
        self._values = {name: self._merged(name, rows) for name, rows in self._rows.items()}

    def of(self, path: FilePath) -> dict[str, str]:
        """A picture's values, by column. Blank cells are left out."""
        return self._values.get(self._name(path), {})

    def rows_of(self, path: FilePath) -> list[Record]:
        return self._rows.get(self._name(path), [])

    def check(self, files: Sequence[FilePath]) -> None:
        """Say what the table lacks for these pictures, and which of its rows match none."""
        names = {os.fspath(file): self._name(file) for file in files}
        place, found = self.table.path, set(names.values())
        if names and found == {""}:
            raise self.table.refusal(
                f"has no row for any of the pictures, such as {Path(next(iter(names))).name}",
                "One column must hold the pictures' file names or ids.",
            )
        if lost := [file for file, name in names.items() if not name]:
            warn(f"{place} has no row for {len(lost):,} of the pictures: {some_of(lost)}.")
        if unknown := [name for name in self._rows if name not in found]:
            warn(f"{place}: {len(unknown):,} ids match none of the pictures: {some_of(unknown)}.")
        for column in self._columns:
            if blank := [n for n, row in self._values.items() if n in found and column not in row]:
                warn(
                    f"{place}: {column} is blank for {len(blank):,} of the pictures, whose "
                    f"captions will have none: {some_of(blank)}."
                )

    def _name(self, path: FilePath) -> str:
        return self._index.find(os.path.abspath(path)) or ""

    def _merged(self, name: str, rows: Sequence[Record]) -> dict[str, str]:
        """A picture may have several rows, as a product does for its sizes, if they agree."""
        values: dict[str, str] = {}
        for column, index in self._columns.items():
            lines = {value: row.line for row in rows if (value := cell_text(row.cells[index]))}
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

    With the pictures' `files`, the column of ids is found under any name.
    """
    table = read_table(Path(path), encoding, [*facts, *ITEM_COLUMNS])
    columns = {fact: index for fact in facts if (index := table.find(fact)) is not None}
    others = [plain_name(name) for i, name in enumerate(table.header) if i not in columns.values()]
    for fact in (fact for fact in facts if fact not in columns):
        if not columns or get_close_matches(plain_name(fact), others, cutoff=0.75):
            advice = f"The model's facts are: {', '.join(facts)}. Name the columns so."
            raise table.refusal(f"has no column {fact!r}", advice)
        warn(f"{path} has no column {fact!r}, so no caption will state that fact.")
    ids = _id_column(table, {bare_id(os.fspath(file)) for file in files})
    return FactsTable(table, ids, columns, encoding)


def _id_column(table: Table, pictures: set[str]) -> int:
    """The first with a name such as `image` that names a picture, or the one that names most."""
    rows = table.rows()
    named = id_columns(table)

    def matches(index: int) -> int:
        names = (name for row in rows for name in names_in(row.cells[index]))
        return len(pictures.intersection(map(bare_id, names)))

    if not pictures:
        return named[0] if named else 0
    return next(filter(matches, named), None) or max([*named, *range(table.width)], key=matches)
