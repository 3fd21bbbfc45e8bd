"""The corrections file, as `review` changes it. It stays the user's own, to edit at any time."""

import os
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..captioning import journal
from ..captioning.corrections import (
    FIELDS,
    NONE,
    VALUE,
    Correction,
    Corrections,
    Replacement,
    columns_of,
    corrections_table,
    located_rows,
    replaced,
    restored,
)
from ..errors import UserError
from ..reading.table import Table
from ..reading.text_file import BOM
from ..storage import atomic
from .table_draft import TableDraft

SETTLING_SECONDS = 0.5  # a file that stays the same so long is no longer being written
# What a spreadsheet would compute, and what would then be taken for the guard against that.
_NEEDS_GUARD = re.compile(r"^(?='*\s*[-=+@＝＋－＠])")


class CorrectionsFile:
    def __init__(self, path: Path, media: Path) -> None:
        if not path.exists() and path.suffix.lower() != ".csv":
            raise UserError(f"{path} is missing, and a new one is CSV. Name a .csv file.")
        self.path, self.media = path, media
        self.corrections = Corrections()
        self.restored = 0  # decisions that an older copy had erased, since the last save
        self._content: bytes | None = None  # that `corrections` stands for
        self.refresh()

    def refresh(self) -> None:
        """Read the file if it has changed, and put back what it lacks. It need not exist."""
        while (content := self._read()) != self._content:
            self._content = None  # so that after a failure, it is read anew
            table = Table(self.path, "a new table", [*FIELDS, journal.new_stamp()], [])
            if content.removeprefix(BOM.encode()).strip():
                table = corrections_table(self.path)
                if table.dialect is None or self.path.suffix.lower() == ".gz":
                    raise UserError(f"`review` writes {self.path}, so it must be a plain CSV file.")
            self._columns, self._stamp = columns_of(table), journal.stamp_of(table)
            self._draft = TableDraft(table, free_text=self._columns["caption"])
            whole, count = restored(rows := located_rows(table, [self.media]), table)
            if not count:
                self.corrections, self._content = Corrections(rows), content
                return
            time.sleep(SETTLING_SECONDS)
            if self._write(content, rows, whole, journal.new_stamp()):
                self.restored = count

    def name_for(self, picture: Path) -> str:
        """Relative to this file, so that the two can be moved together."""
        try:
            return Path(os.path.relpath(picture, self.path.parent)).as_posix()
        except ValueError:  # on another drive
            return str(picture.absolute())

    def save(self, changes: list[Replacement]) -> bool:
        """All at once, on the disk. False if the file has changed meanwhile."""
        before, self._content = self._content, None
        rows, stamp = self.corrections.rows, journal.new_stamp()
        typed = [] if self._stamp else [row.image for row in rows] or [""]
        if content := self._write(before, rows, replaced(rows, changes), stamp):
            cells = [[row and row.cells for row in change] for change in changes]
            journal.note(self.path, stamp, typed, cells)
            self._content, self.restored = content, 0
        return bool(content)

    def _read(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""

    def _write(
        self, before: bytes | None, old: Sequence[Correction], new: list[Correction], stamp: str
    ) -> bytes | None:
        """None if the file is no longer as `before`. A changed row keeps the user's cells."""
        names = dict.fromkeys([*FIELDS, *(VALUE + name for row in new for name in row.values)])
        self._columns |= {n: self._draft.add_column(n) for n in names if n not in self._columns}
        if not self._stamp:
            self._stamp = stamp
            self._draft.add_column(stamp)
        lines = {row.line: row for row in old}
        for line in lines.keys() - {row.line for row in new}:
            self._draft.remove(line)
        rows = [row if lines.get(row.line) is row else self._put(row) for row in new]
        content = self._draft.content().replace(self._stamp.encode(), stamp.encode())
        with atomic(self.path) as scratch:
            if self._read() != before:
                return None
            scratch.write_bytes(content)
        self.corrections = Corrections(rows)
        return content

    def _put(self, row: Correction) -> Correction:
        line = row.line or self._draft.append()
        cells = row.cells | {VALUE + name: text or NONE for name, text in row.values.items()}
        texts = {i: "" if cells.get(n) is None else str(cells[n]) for n, i in self._columns.items()}
        self._draft.set(line, {i: _NEEDS_GUARD.sub("'", text) for i, text in texts.items()})
        return replace(row, line=line)
