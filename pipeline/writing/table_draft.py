"""Changes to a user's table that leave every other byte of it as it was."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice, pairwise

from ..errors import UserError, printable
from ..reading.table import Dialect, Table
from ..reading.text_file import BOM, read_text

EXCEL = Dialect(",", "\r\n", bom=True)  # without the byte-order mark, Excel garbles all but ASCII
FORMULA = "-=+@＝＋－＠"  # what a spreadsheet would compute, at a cell's start
_COMPUTED = rf"(?='*\s*[{FORMULA}])"  # or what would be taken for the guard against that


def guarded(value: object) -> str:
    """As a cell, with the quote that keeps a spreadsheet from computing it."""
    return "" if value is None else re.sub(f"^{_COMPUTED}", "'", printable(str(value)))


def unguarded(cell: str) -> str:
    return re.sub(f"^'{_COMPUTED}", "", cell.strip())


class TableDraft:
    """A row is known by its `Record.line` in `table`, whatever is added or removed above it.

    A table that is no text file, such as JSON, becomes CSV.
    """

    fixed = frozenset[tuple[int, int]]()  # the cells that cannot change, by line and column

    def __init__(self, table: Table, free_text: int | None = None, encoding: str = "utf-8") -> None:
        self._path, self._encoding = table.path, encoding if table.dialect else "utf-8"
        self._dialect, self._width = table.dialect or EXCEL, table.width
        self.cells = {row.line: row.cells for row in table.rows(free_text)}
        if table.dialect:
            end = table.dialect.line_end[-1]
            lines = re.split(f"(?<={end})", read_text(table.path, encoding).removeprefix(BOM))
            starts = [*(record.line for record in table.records), len(lines) + 1]
            self.head = "".join(lines[: starts[0] - 1])
            self._texts = {a: "".join(lines[a - 1 : b - 1]) for a, b in pairwise(starts)}
        else:
            head = [*(record.cells for record in table.above), *filter(None, [table.header])]
            self.head = "".join(map(self._row_text, head))
            self._texts = {record.line: self._row_text(record.cells) for record in table.records}

    def content(self) -> bytes:
        text = "".join([BOM * self._dialect.bom, self.head, *self._texts.values()])
        try:
            return text.encode(self._encoding)
        except UnicodeEncodeError as error:
            raise UserError(
                f"A caption has {text[error.start]!r}, which {self._encoding} cannot hold. "
                f"Save {self._path} as UTF-8."
            ) from error

    def set(self, line: int, changes: Mapping[int, str]) -> None:
        """`changes` has the new cells, by column."""
        separator, cells = self._dialect.separator, self.cells[line]
        text, end = _split_end(self._texts[line])
        # However a cell was quoted, its text has as many separators as its value.
        pieces = iter(text.split(separator))
        written = [separator.join(islice(pieces, cell.count(separator) + 1)) for cell in cells]
        for column, cell in changes.items():
            if cell != cells[column] or separator in cell:
                written[column] = self._quoted(cell)
        self.cells[line] = [changes.get(column, cell) for column, cell in enumerate(cells)]
        self._texts[line] = separator.join([*written, *pieces]) + end

    def append(self) -> int:
        """Add a blank row, and return its line."""
        if last := next(reversed(self._texts), 0):
            self._texts[last] = self._ended(self._texts[last])
        else:
            self.head = self._ended(self.head)
        self.cells[last + 1] = [""] * self._width
        self._texts[last + 1] = self._row_text(self.cells[last + 1])
        return last + 1

    def remove(self, line: int) -> None:
        del self.cells[line], self._texts[line]

    def add_column(self, name: str) -> int:
        """Returns its index."""
        separator, name = self._dialect.separator, self._quoted(name)
        self.head = f"{separator}{name}".join(_split_end(self.head))
        for line, text in self._texts.items():
            if cells := self.cells.get(line):
                # The last cell may have had separators in it without quotes, and now needs them.
                self.cells[line] = [*cells, ""]
                self.set(line, {self._width - 1: cells[-1]})
            elif text.strip(f'{separator}" \t\r\n'):  # the header again, where files were joined
                self._texts[line] = f"{separator}{name}".join(_split_end(text))
        self._width += 1
        return self._width - 1

    def _ended(self, text: str) -> str:
        return text if _split_end(text)[1] else text + self._dialect.line_end

    def _row_text(self, cells: Sequence[str]) -> str:
        return self._dialect.separator.join(map(self._quoted, cells)) + self._dialect.line_end

    def _quoted(self, cell: str) -> str:
        # Programs that read tabs often know no quotes. A spreadsheet may split at `,` or `;`.
        needs = r'^"|[\t\r\n]' if self._dialect.separator == "\t" else r'[",;|\t\r\n]'
        return '"' + cell.replace('"', '""') + '"' if re.search(needs, cell) else cell


def _split_end(text: str) -> tuple[str, str]:
    body = text.rstrip("\r\n")
    return body, text[len(body) :]
