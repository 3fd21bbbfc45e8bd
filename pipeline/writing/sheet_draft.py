"""Changes to one sheet of a workbook, made in its XML.

openpyxl would save the workbook without its charts, and without its formulas' values.
"""

import io
import re
from collections.abc import Mapping
from copy import copy
from zipfile import ZipFile

from lxml import etree
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter

from ..reading.table import Table

_PARSER = etree.XMLParser(resolve_entities=False, huge_tree=True)
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,13})(\.\d*[1-9])?")  # that reads back as it is written


class SheetDraft:
    """As `TableDraft`. A formula is `fixed`, and is never changed."""

    def __init__(self, table: Table) -> None:
        self._table, self._width = table, table.width
        self.cells = {row.line: list(row.cells) for row in table.rows()}
        reader = ExcelReader(io.BytesIO(table.path.read_bytes()), read_only=True)
        reader.read_manifest()
        reader.read_workbook()
        self._archive, self._book = reader.archive, reader.parser.workbook_part_name
        parts = {sheet.name: relation.target for sheet, relation in reader.parser.find_sheets()}
        self._part = parts[table.sheet]
        self._root = etree.fromstring(self._archive.read(self._part), _PARSER)
        self._data = self._root.find("{*}sheetData")
        self._rows: dict[int, etree._Element] = {}
        line = 0
        for row in self._data.iterfind("{*}row"):  # one without a number follows the last
            self._rows[line := int(row.get("r", line + 1))] = row
        self.fixed = {
            (line, column)
            for line, row in self._rows.items()
            if row.find("{*}c/{*}f") is not None
            for column, cell in _cells_of(row).items()
            if cell.find("{*}f") is not None
        }

    def set(self, line: int, changes: Mapping[int, str]) -> None:
        for column, text in changes.items():
            if text != self.cells[line][column] and (line, column) not in self.fixed:
                self.cells[line][column] = text
                self._write(line, column, text)

    def append(self) -> int:
        line = max(self._rows) + 1
        self._rows[line] = self._child(self._data, "row", r=str(line))
        self.cells[line] = [""] * self._width
        return line

    def add_column(self, name: str) -> int:
        if self._table.header:
            self._write(len(self._table.above) + 1, self._width, name)
        for cells in self.cells.values():
            cells.append("")
        self._width += 1
        return self._width - 1

    def content(self) -> bytes:
        book = etree.fromstring(self._archive.read(self._book), _PARSER)
        for settings in book.iterfind("{*}calcPr"):  # a formula may count a filled cell's letters
            settings.set("fullCalcOnLoad", "1")
        for size in self._root.iterfind("{*}dimension"):
            size.set("ref", _grown(size.get("ref"), max(self._rows), self._width))
        trees = {self._part: self._root, self._book: book}
        with ZipFile(content := io.BytesIO(), "w") as archive:
            for entry in self._archive.infolist():
                data = self._archive.read(entry.filename)
                if entry.filename in trees:
                    data = etree.tostring(trees[entry.filename], encoding="UTF-8", standalone=True)
                archive.writestr(copy(entry), data)
        return content.getvalue()

    def _write(self, line: int, column: int, text: str) -> None:
        row = self._rows[line]
        row.attrib.pop("spans", None)
        cells = _cells_of(row)
        for index, other in cells.items():
            other.set("r", f"{get_column_letter(index + 1)}{line}")
        if (cell := cells.get(column)) is None:
            cell = self._child(row, "c", r=f"{get_column_letter(column + 1)}{line}")
            row.insert(sum(index < column for index in cells), cell)
            for style in self._root.iterfind("{*}cols/{*}col[@style]"):
                if int(style.get("min")) <= column + 1 <= int(style.get("max")):
                    cell.set("s", style.get("style"))
        del cell[:]
        cell.attrib.pop("t", None)
        if _NUMBER.fullmatch(text):
            self._child(cell, "v").text = text
        elif text:
            cell.set("t", "inlineStr")
            inner = self._child(self._child(cell, "is"), "t", **{_SPACE: "preserve"})
            inner.text = ILLEGAL_CHARACTERS_RE.sub(" ", text)

    def _child(self, parent: etree._Element, tag: str, **attributes: str) -> etree._Element:
        return etree.SubElement(
            parent, etree.QName(self._root.nsmap[self._root.prefix], tag), attributes
        )


def _cells_of(row: etree._Element) -> dict[int, etree._Element]:
    """By column, from 0."""
    cells, column = {}, -1
    for cell in row.iterfind("{*}c"):
        column = coordinate_to_tuple(cell.get("r"))[1] - 1 if cell.get("r") else column + 1
        cells[column] = cell
    return cells


def _grown(area: str, rows: int, columns: int) -> str:
    """An area such as `A1:C9`, made large enough. Some readers look no further."""
    corners = area.split(":")
    rows, columns = map(max, coordinate_to_tuple(corners[-1]), (rows, columns))
    return f"{corners[0]}:{get_column_letter(columns)}{rows}"
