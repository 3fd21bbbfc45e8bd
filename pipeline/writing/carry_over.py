"""A filled table is made anew from the user's own, and loses nothing that its last version held."""

from collections import defaultdict, deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..captioning.facts_table import FactsTable
from ..errors import UserError
from ..reading.table import Table
from ..reading.tables import read_table
from ..reading.workbook import read_sheets
from .record import COPIED, Foreign, Record
from .sheet_draft import SheetDraft
from .slots import Slots
from .table_draft import TableDraft

Row = dict[str, str]  # its cells, by their columns' names
Draft = TableDraft | SheetDraft


def carry_over(
    old: Path | None, facts: FactsTable, draft: Draft, columns: Iterable[int], record: Record
) -> None:
    """Into `draft` go `old`'s captions, and the rows that were added to it or changed by hand."""
    table, ids = facts.table, facts.table.name(facts.ids)
    at = {table.name(index): index for index in range(table.width)}
    source = _rows(table, list(at))
    filled = [name for name in at if record.author("column", name)]
    earlier = _read(old, facts, [ids, *map(table.name, columns)]) if old else []

    def shape(row: Row) -> str:
        """All of it but its captions."""
        return ascii([(n, c) for n, c in row.items() if c and not (row[ids] and n in filled)])

    def slots(line: int, name: str) -> Slots:
        return Slots(facts.catalogue, line, at[name], source[line][ids], record)

    # A row's twin in the source is the same row, or else one of the same picture.
    same, free = defaultdict[str, deque](deque), defaultdict[str, deque](deque)
    for line, row in source.items():
        same[shape(row)].append(line)
    twins = [same[shape(row)].popleft() if same[shape(row)] else 0 for row in earlier]
    for line in sorted(source.keys() - set(twins)):
        if source[line][ids] or record.author("row", shape(source[line])):
            free[source[line][ids]].append(line)
    for row, twin in zip(earlier, twins, strict=True):
        texts = {name: row[name] for name in filled if row[ids] and row.get(name)}
        by_hand = not twin and not record.author("row", shape(row))
        if line := twin or (free[row[ids]].popleft() if free[row[ids]] else 0):
            cells = {n: c for n, c in row.items() if by_hand and not (row[ids] and n in filled)}
            cells |= {n: slots(line, n).carried(source[line][n], text) for n, text in texts.items()}
        elif by_hand or not all(record.author((row[ids], n), text) for n, text in texts.items()):
            line, cells = draft.append(), row
        else:  # it has left the source
            continue
        at |= {name: draft.add_column(name) for name in cells if name not in at}
        draft.set(line, {at[name]: cell for name, cell in cells.items()})
    for name in map(table.name, columns):
        filled.append(name)
        record.add("column", name, COPIED)
    for line, row in source.items():
        record.add("row", shape(row), COPIED)
        for name in filter(row.get, filled):
            slots(line, name).note_copied(row[name])
    if table.sheet:
        record.add("sheets", _other_sheets(table.path, table), COPIED)
        if old and not record.author("sheets", _other_sheets(old, table)):
            raise Foreign  # they were changed by hand, and only this sheet is carried over


def _other_sheets(path: Path, table: Table) -> str:
    sheets = read_sheets(path, formulas=True)
    return ascii({name: rows for name, rows in sheets.items() if name != table.sheet})


def _read(old: Path, facts: FactsTable, needed: list[str]) -> list[Row]:
    """Under the source's names for its columns, which may differ in letter case."""
    source = facts.table
    with suppress(UserError):
        table = read_table(old, facts.encoding if source.dialect else "utf-8", needed)
        own = {table.find(name): name for name in map(source.name, range(source.width))}
        names = [own.get(index, table.name(index)) for index in range(table.width)]
        if set(names).issuperset(needed):
            return list(_rows(table, names).values())
    raise Foreign


def _rows(table: Table, names: list[str]) -> dict[int, Row]:
    return {row.line: dict(zip(names, row.cells, strict=True)) for row in table.rows()}
