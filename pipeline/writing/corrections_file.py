"""The corrections file, as `review` changes it. It stays the user's own, to edit at any time."""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..captioning.corrections import (
    COLUMNS,
    IMAGE_COLUMNS,
    Correction,
    Corrections,
    read_corrections,
)
from ..errors import UserError
from ..reading.table import Table
from ..reading.tables import read_table
from ..reading.text_file import BOM
from .table_draft import TableDraft

HEADER = ["image", "caption", "lang", "status", "hash"]
# What a spreadsheet would compute, and what would then be taken for the guard against that.
_NEEDS_GUARD = re.compile(r"'*\s*[-=+@＝＋－＠]")


class ChangedMeanwhile(Exception):
    """Another program wrote the file after `refresh`. Nothing was saved."""


class CorrectionsFile:
    def __init__(self, path: Path, media: Path) -> None:
        if not path.exists() and path.suffix.lower() != ".csv":
            raise UserError(f"{path} is missing, and a new one is CSV. Name a .csv file.")
        self.path, self._media = path, media
        self.corrections = Corrections()
        self._content: bytes | None = None  # that `corrections` stands for

    def refresh(self) -> bool:
        """Read the file if it has changed, and say whether it had. It need not exist."""
        content = self._read()
        if content == self._content:
            return False
        if content.removeprefix(BOM.encode()).strip():
            table = read_table(self.path, expected=COLUMNS)
            if table.dialect is None or self.path.suffix.lower() == ".gz":
                raise UserError(f"`review` writes {self.path}, so it must be a plain CSV file.")
            corrections = read_corrections(self.path, [self._media])
        else:
            table, corrections = Table(self.path, "a new table", HEADER, []), Corrections()
        found = {name: table.find(name) for name in COLUMNS}
        found["image"] = next(found[name] for name in IMAGE_COLUMNS if found[name] is not None)
        self._columns = {name: index for name in HEADER if (index := found[name]) is not None}
        self._draft = TableDraft(table, free_text=self._columns["caption"])
        self.corrections, self._content = corrections, content
        return True

    def name_for(self, picture: Path) -> str:
        """Relative to this file, so that the two can be moved together."""
        try:
            return Path(os.path.relpath(picture, self.path.parent)).as_posix()
        except ValueError:  # on another drive
            return str(picture.absolute())

    def save(self, old: list[Correction], new: Correction | None) -> None:
        """Put `new` in the place of the rows `old`. On return, that is on the disk.

        The first of `old` is changed where it stands, so it keeps any cells of the user's own.
        """
        before, self._content = self._content, None  # so that after a failure, it is read anew
        rows = {row.line: row for row in self.corrections.rows}
        for row in old[1:] if new else old:
            self._draft.remove(row.line)
            del rows[row.line]
        if new:
            line = old[0].line if old else self._draft.append()
            self._draft.set(line, self._cells(new))
            rows[line] = replace(new, line=line)
        self._write(content := self._draft.content(), before)
        self.corrections, self._content = Corrections(rows.values()), content

    def _cells(self, row: Correction) -> dict[int, str]:
        for name in HEADER:
            if name not in self._columns:
                self._columns[name] = self._draft.add_column(name)
        texts = {self._columns[name]: getattr(row, name) for name in HEADER}
        return {i: f"'{text}" if _NEEDS_GUARD.match(text) else text for i, text in texts.items()}

    def _read(self) -> bytes:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""

    def _write(self, content: bytes, before: bytes | None) -> None:
        """Unlike `storage.atomic`, this outlasts a power cut, and two processes may do it."""
        path = self.path.resolve()  # a link stays a link
        scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with scratch.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            with suppress(FileNotFoundError):
                shutil.copymode(path, scratch)
            if self._read() != before:
                raise ChangedMeanwhile
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
        with suppress(OSError):  # Windows cannot open a folder
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
