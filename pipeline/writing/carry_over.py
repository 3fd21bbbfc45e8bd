"""A filled table is made anew from the user's own, and loses nothing that its last version held."""

from collections import defaultdict, deque
from collections.abc import Iterable
from pathlib import Path

from ..captioning.facts_table import FactsTable
from ..errors import UserError
from ..reading.table import Table
from ..reading.tables import read_table
from .record import COPIED, Foreign, Record
from .table_draft import TableDraft

Row = dict[str, str]  # its cells, by their columns' names


def carry_over(
    old: Path | None, facts: FactsTable, draft: TableDraft, columns: Iterable[int], record: Record
) -> None:
    """Into `draft` go `old`'s captions, and the rows that were added to it or changed by hand."""
    table, ids = facts.table, facts.table.name(facts.ids)
    source, at = _rows(table), {table.name(index): index for index in range(table.width)}
    filled = [name for name in at if record.author("column", name)]
    earlier = _read(old, facts, [ids, *map(table.name, columns)]) if old else []

    def shape(row: Row) -> str:
        """All of it but its captions."""
        return ascii([(n, c) for n, c in row.items() if c and not (row[ids] and n in filled)])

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
        authors = {name: record.author((row[ids], name), text) for name, text in texts.items()}
        by_hand = not twin and not record.author("row", shape(row))
        if line := twin or (free[row[ids]].popleft() if free[row[ids]] else 0):
            cells = {n: c for n, c in row.items() if by_hand and not (row[ids] and n in filled)}
            for name, author in authors.items():
                if author is None or (author != COPIED and not source[line][name].strip()):
                    cells[name] = texts[name]
        elif by_hand or None in authors.values():
            line, cells = draft.append(), row
        else:  # it has left the source
            continue
        at |= {name: draft.add_column(name) for name in cells if name not in at}
        draft.set(line, {at[name]: cell for name, cell in cells.items()})
    for name in map(table.name, columns):
        filled.append(name)
        record.add("column", name, COPIED)
    for row in source.values():
        record.add("row", shape(row), COPIED)
        for name in filter(row.get, filled):
            record.add((row[ids], name), row[name], COPIED)


def _read(old: Path, facts: FactsTable, needed: list[str]) -> list[Row]:
    try:
        table = read_table(old, facts.encoding if facts.table.dialect else "utf-8", needed)
        if {table.name(index) for index in range(table.width)}.issuperset(needed):
            return list(_rows(table).values())
    except UserError as error:
        raise Foreign from error
    raise Foreign


def _rows(table: Table) -> dict[int, Row]:
    names = [table.name(index) for index in range(table.width)]
    return {row.line: dict(zip(names, row.cells, strict=True)) for row in table.rows()}
