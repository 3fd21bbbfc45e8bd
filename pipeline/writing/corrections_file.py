"""The corrections file, as `review` changes it. It stays the user's own, to edit at any time."""

import os
import re
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ..captioning.corrections import (
    IMAGE_COLUMNS,
    Correction,
    Corrections,
    correction_rows,
    corrections_table,
    read_corrections,
)
from ..errors import UserError
from ..reading.table import Table
from ..reading.text_file import BOM
from ..storage import atomic
from .table_draft import TableDraft

HEADER = ["image", "caption", "lang", "status", "hash"]
SETTLING_SECONDS = 0.5  # a file that stays the same so long is no longer being written
# What a spreadsheet would compute, and what would then be taken for the guard against that.
_NEEDS_GUARD = re.compile(r"'*\s*[-=+@＝＋－＠]")

Save = tuple[list[Correction], Correction | None]  # the rows that went, and the one that came


class CorrectionsFile:
    def __init__(self, path: Path, media: Path) -> None:
        if not path.exists() and path.suffix.lower() != ".csv":
            raise UserError(f"{path} is missing, and a new one is CSV. Name a .csv file.")
        self.path, self._media = path, media
        self.corrections = Corrections()
        self.restored = 0  # decisions that an older copy had erased, since the last save
        self._content: bytes | None = None  # that `corrections` stands for
        self._saves: list[Save] = []

    def refresh(self) -> None:
        """Read the file if it has changed. It need not exist."""
        while (content := self._read()) != self._content:
            self._content = None  # so that after a failure, it is read anew
            table, earlier = self._parse(content), set(map(_name, self.corrections.rows))
            if content and (restored := self._repeat_saves(correction_rows(table))):
                time.sleep(SETTLING_SECONDS)
                if not self._write(content):
                    continue
                self.restored = restored
            else:
                if self._draft.content() != content:  # the saves that were repeated cancel out
                    self._parse(content)
                self.corrections, self._content = Corrections(self._rows.values()), content
            if content:  # a row that was deleted on purpose never comes back
                gone = earlier - set(map(_name, self.corrections.rows))
                self._saves = [s for s in self._saves if not (s[1] and _name(s[1]) in gone)]

    def name_for(self, picture: Path) -> str:
        """Relative to this file, so that the two can be moved together."""
        try:
            return Path(os.path.relpath(picture, self.path.parent)).as_posix()
        except ValueError:  # on another drive
            return str(picture.absolute())

    def save(self, old: list[Correction], new: Correction | None) -> bool:
        """Put `new` in the place of `old`, on the disk. False if the file has changed meanwhile."""
        before, self._content = self._content, None
        self._put(old, new)
        if saved := self._write(before):
            self._saves.append((old, new))
            self.restored = 0
        return saved

    def _parse(self, content: bytes) -> Table:
        table, rows = Table(self.path, "a new table", HEADER, []), Corrections().rows
        if content.removeprefix(BOM.encode()).strip():
            table = corrections_table(self.path)
            if table.dialect is None or self.path.suffix.lower() == ".gz":
                raise UserError(f"`review` writes {self.path}, so it must be a plain CSV file.")
            rows = read_corrections(self.path, [self._media]).rows
        found = {name: table.find(name) for name in HEADER}
        found["image"] = next(i for name in IMAGE_COLUMNS if (i := table.find(name)) is not None)
        self._columns = {name: index for name, index in found.items() if index is not None}
        self._draft = TableDraft(table, free_text=self._columns["caption"])
        self._rows = {row.line: row for row in rows}
        return table

    def _repeat_saves(self, written: list[Correction]) -> int:
        """Those that a spreadsheet's older copy lacks. Returns for how many files that matters."""
        before = set(map(_cells, self._rows.values()))
        for old, new in _unseen(self._saves, written):
            # A row that was edited or typed in that copy is the later word, and stays.
            if old:
                sought = set(map(_cells, old))
                if there := [row for row in self._rows.values() if _cells(row) in sought]:
                    self._put(there, new)
            elif new and _name(new) not in map(_name, self._rows.values()):
                self._put([], new)
        return len({cells[0] for cells in before ^ set(map(_cells, self._rows.values()))})

    def _put(self, old: list[Correction], new: Correction | None) -> None:
        """The first of `old` is changed where it stands, so it keeps any cells of the user's."""
        for row in old[1:] if new else old:
            self._draft.remove(row.line)
            del self._rows[row.line]
        if new:
            line = old[0].line if old else self._draft.append()
            for name in HEADER:
                if name not in self._columns:
                    self._columns[name] = self._draft.add_column(name)
            texts = {self._columns[name]: getattr(new, name) for name in HEADER}
            guarded = {i: f"'{t}" if _NEEDS_GUARD.match(t) else t for i, t in texts.items()}
            self._draft.set(line, guarded)
            self._rows[line] = replace(new, line=line)

    def _read(self) -> bytes:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""

    def _write(self, before: bytes | None) -> bool:
        content = self._draft.content()
        with atomic(self.path) as scratch:
            if self._read() != before:
                return False
            scratch.write_bytes(content)
        self.corrections, self._content = Corrections(self._rows.values()), content
        return True


def _unseen(saves: list[Save], rows: list[Correction]) -> list[Save]:
    """A copy of the file is as new as the last save that left a trace in its `rows`."""
    present, known, seen = _traces(rows), set(), 0
    for number, (old, new) in enumerate(saves, 1):
        known |= _traces(old)
        own = _traces([new] if new else []) - known
        known |= own
        if own & present:
            seen = number
    return saves[seen:]


def _traces(rows: Iterable[Correction]) -> set[tuple[str | None, ...]]:
    return {trace for row in rows for trace in (_name(row), _cells(row))}


def _name(row: Correction) -> tuple[str | None, ...]:
    return row.hash, row.image, row.lang


def _cells(row: Correction) -> tuple[str | None, ...]:
    return *_name(row), row.caption, row.status
