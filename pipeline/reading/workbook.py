"""One sheet of an Excel workbook."""

import datetime
import warnings
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ..errors import UserError, first_line, some_of
from .header import known_names, with_header
from .table import Record, Table, as_cell
from .text_file import require_size


def read_workbook(path: Path, expected: Collection[str]) -> Table:
    """The sheet that a name such as `Spring!title` asks for, or else that with the best header."""
    sheets = {name: records for name, records in read_sheets(path).items() if records}
    if not sheets:
        raise UserError(f"{path} is empty.")
    asked = {name.rpartition("!")[0].casefold() for name in expected}
    names = [name for name in sheets if name.casefold() in asked] or sheets
    raw = (Table(path, f"a workbook, sheet {name}", [], sheets[name], sheet=name) for name in names)
    tables = (with_header(table, expected) for table in raw)
    # Among sheets with a clear header the longest wins: a sheet of notes may have one too.
    table = max(tables, key=lambda x: (min(known_names(x.header, expected), 2), len(x.records)))
    if others := some_of([name for name in names if name != table.sheet]):
        fault = f"Only the sheet {table.sheet} of {path} is read, not {others}."
        table.warnings.append(f"{fault} To read another, name a column as 'SHEET!COLUMN'.")
    return table


def read_sheets(path: Path, formulas: bool = False) -> dict[str, list[Record]]:
    """The visible ones. Without `formulas`, each gives the value that was saved with it."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            require_size(path, sum(entry.file_size for entry in archive.infolist()))
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:  # about styles
            book = openpyxl.load_workbook(file, read_only=True, data_only=not formulas)
            return {s.title: _records(s) for s in book.worksheets if s.sheet_state == "visible"}
    except (UserError, PermissionError):
        raise
    except Exception as error:  # damage is reported with every type there is
        fault = f"is not a readable workbook ({first_line(error)})"
        raise UserError(f"{path} {fault}. Save it again as .xlsx, without a password.") from error


def _records(sheet: Any) -> list[Record]:
    sheet.reset_dimensions()  # some programs write wrong ones, which would cut the table
    rows = [[*map(_cell, row)] for row in sheet.iter_rows(values_only=True)]
    while rows and not "".join(rows[-1]).strip():  # a format alone makes a cell exist
        rows.pop()
    width = max((n for row in rows for n, cell in enumerate(row, 1) if cell.strip()), default=0)
    return [Record(n, (cells + [""] * width)[:width]) for n, cells in enumerate(rows, 1)]


def _cell(value: Any) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return as_cell(value).replace("_x000D_", "\r")  # as Excel writes a CR
