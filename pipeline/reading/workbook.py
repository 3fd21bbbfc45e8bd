"""One sheet of an Excel workbook."""

import datetime
import warnings
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ..errors import UserError, first_line, some_of
from .header import find_header
from .records import as_cell
from .table import Record, Table
from .text_file import require_size


def read_workbook(path: Path, expected: Collection[str]) -> Table:
    """The sheet that a name such as `Spring!title` asks for, or else that with the best header."""
    sheets = {name: records for name, records in read_sheets(path).items() if records}
    if not sheets:
        raise UserError(f"{path} is empty.")
    asked = {name.rpartition("!")[0].casefold() for name in expected}
    named = [name for name in sheets if name.casefold() in asked]
    starts = {name: find_header(sheets[name], expected) for name in named or sheets}
    # Among sheets with a clear header the longest wins: a sheet of notes may have one too.
    sheet = max(starts, key=lambda name: (min(starts[name].known, 2), len(sheets[name])))
    records, (row, is_header, _) = sheets[sheet], starts[sheet]
    header, below = records[row].cells if is_header else [], records[row + is_header :]
    table = Table(path, f"a workbook, sheet {sheet}", header, below, records[:row], sheet=sheet)
    if others := some_of([name for name in starts if name != sheet]):
        advice = "To read another, name a column as 'SHEET!COLUMN'."
        table.warnings.append(f"Only the sheet {sheet} of {path} is read, not {others}. {advice}")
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
    for cells in rows:  # a format alone makes a cell exist
        while cells and not cells[-1].strip():
            cells.pop()
    while rows and not rows[-1]:
        rows.pop()
    width = max(map(len, rows), default=0)
    return [Record(n, cells + [""] * (width - len(cells))) for n, cells in enumerate(rows, 1)]


def _cell(value: Any) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return as_cell(value).replace("_x000D_", "\r")  # as Excel writes a CR
