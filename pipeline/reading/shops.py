"""Shopify's layout: a product's first row has its fields, and each further picture a row."""

from collections.abc import Iterable, Sequence

from .table import Record, Table, plain_name


def filled_down(table: Table, rows: Sequence[Record], columns: Iterable[int]) -> list[Record]:
    """With the blank cells of these columns taken from the first row of each product."""
    columns, filled = list(columns), []
    for row, first in zip(rows, first_rows(table, rows), strict=True):
        if first is not row:
            cells = list(row.cells)
            for index in columns:
                cells[index] = cells[index].strip() or first.cells[index]
            row = row._replace(cells=cells)
        filled.append(row)
    return filled


def first_rows(table: Table, rows: Sequence[Record]) -> list[Record]:
    """For each row, its product's first. In any other table, that is the row itself."""
    header = [plain_name(name) for name in table.header]
    handle = next((header.index(name) for name in ("handle", "urlhandle") if name in header), None)
    if handle is None:
        return list(rows)
    first: dict[str, Record] = {}
    return [first.setdefault(row.cells[handle], row) if row.cells[handle] else row for row in rows]
