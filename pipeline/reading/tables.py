"""Any file that holds a table, as a `Table`."""

from collections.abc import Collection
from pathlib import Path

from ..errors import UserError
from .delimited import find_separator, read_records
from .header import find_header
from .table import Dialect, Table
from .text_file import BOM, line_end, read_text, split_lines


def read_table(path: Path, encoding: str = "utf-8", expected: Collection[str] = ()) -> Table:
    """`expected` are names of columns that will be looked for. They help to find the header."""
    text = read_text(path, encoding)
    lines = split_lines(path, text)
    separator = find_separator(lines, expected)
    records = read_records(path, lines, separator)
    if all(record.is_blank for record in records):
        raise UserError(f"{path} is empty.")
    row, is_header, _ = find_header(records, expected)
    return Table(
        path,
        f"a table, separated by {separator!r}",
        records[row].cells if is_header else [],
        records[row + is_header :],
        records[:row],
        Dialect(separator, line_end(text), text.startswith(BOM)),
    )
