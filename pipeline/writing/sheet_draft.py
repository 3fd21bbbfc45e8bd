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
        self._archive, book = reader.archive, reader.parser.workbook_part_name
        (part,) = (
            x.target for sheet, x in reader.parser.find_sheets() if sheet.name == table.sheet
        )
        self._trees = {x: etree.fromstring(self._archive.read(x), _PARSER) for x in (part, book)}
        for settings in self._trees[book].iterfind("{*}calcPr"):
            settings.set("fullCalcOnLoad", "1")  # a formula may count a filled cell's letters
        self._root, self._rows, line = self._trees[part], dict[int, etree._Element](), 0
        etree.strip_elements(self._root, "{*}dimension")  # some readers would look no further
        for row in self._root.iterfind("{*}sheetData/{*}row"):
            self._rows[line := int(row.get("r", line + 1))] = row  # or else it follows the last
            row.attrib.pop("spans", None)
            place = ""
            for cell in row.iterfind("{*}c"):
                place = cell.get("r") or _place(line, _index(place)[1] + 1 if place else 0)
                cell.set("r", place)
        self.fixed = {_index(cell.get("r")) for cell in self._root.iterfind(".//{*}c/{*}f/..")}

    def set(self, line: int, changes: Mapping[int, str]) -> None:
        for column, text in changes.items():
            if text != self.cells[line][column] and (line, column) not in self.fixed:
                self.cells[line][column] = text
                self._write(line, column, text)

    def append(self) -> int:
        line = max(self._rows) + 1
        self._rows[line] = _child(self._root.find("{*}sheetData"), "row", r=str(line))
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
        with ZipFile(content := io.BytesIO(), "w") as archive:
            for entry in self._archive.infolist():
                tree, data = self._trees.get(entry.filename), self._archive.read(entry)
                if tree is not None:
                    data = etree.tostring(tree, encoding="UTF-8", standalone=True)
                archive.writestr(copy(entry), data)
        return content.getvalue()

    def _write(self, line: int, column: int, text: str) -> None:
        row, place = self._rows[line], _place(line, column)
        if (cell := row.find(f"{{*}}c[@r='{place}']")) is None:
            before = sum(_index(other.get("r"))[1] < column for other in row.iterfind("{*}c"))
            row.insert(before, cell := _child(row, "c", r=place))
            for style in self._root.iterfind("{*}cols/{*}col[@style]"):
                if int(style.get("min")) <= column + 1 <= int(style.get("max")):
                    cell.set("s", style.get("style"))
        del cell[:]
        cell.attrib.pop("t", None)
        if _NUMBER.fullmatch(text):
            _child(cell, "v").text = text
        elif text:
            cell.set("t", "inlineStr")
            inner = _child(_child(cell, "is"), "t", **{_SPACE: "preserve"})
            inner.text = ILLEGAL_CHARACTERS_RE.sub(" ", text)


def _child(parent: etree._Element, tag: str, **attributes: str) -> etree._Element:
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, tag), attributes)


def _place(line: int, column: int) -> str:
    """As in `C9`. Columns count from 0."""
    return f"{get_column_letter(column + 1)}{line}"


def _index(place: str) -> tuple[int, int]:
    line, column = coordinate_to_tuple(place)
    return line, column - 1
