"""The corrections file: reading it, and saving to it. It stays the user's, to edit at any time."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from ..captioning.corrections import FIELDS, Correction, Corrections
from ..errors import UserError, some_of, warn
from ..reading.dataset import files_in
from ..reading.ids import Matches, is_media
from ..reading.named_files import FilePath, match_files
from ..reading.table import Table
from ..reading.tables import read_table
from ..reading.text_file import BOM
from ..storage import atomic, file_hash
from . import journal
from .table_draft import TableDraft, guarded, unguarded

IMAGE_COLUMNS = ("image", "path", "file", "file_name", "video", "image_id", "id")
VALUE, NONE = "value: ", "(none)"  # before a predicted column's name; a cell decided to be blank
SETTLING_SECONDS = 0.5  # a file that stays the same so long is no longer being written


def read_corrections(
    path: FilePath, media: Iterable[FilePath] = (), encoding: str = "utf-8"
) -> Corrections:
    """`media` are the folders and files among which an id is sought."""
    table = _table(Path(path), encoding)
    rows, count = journal.restored(_located_rows(table, media), table)
    if count:
        warn(f"{path} was saved from an older copy. Later decisions, which still hold: {count:,}.")
    return Corrections(rows)


class CorrectionsFile:
    """As `review` follows and changes it. It need not exist yet."""

    def __init__(self, path: Path, media: Path) -> None:
        if not path.exists() and path.suffix.lower() != ".csv":
            raise UserError(f"{path} is missing, and a new one is CSV. Name a .csv file.")
        self.path, self.media, self.corrections = path, media, Corrections()
        self.restored = 0  # decisions that an older copy had erased, since the last save
        self._content: bytes | None = None  # that `corrections` stands for
        self.refresh()

    def refresh(self) -> None:
        """Read the file if it has changed, and put back what it lacks."""
        while (content := self._read()) != self._content:
            self._content = None  # so that after a failure, it is read anew
            table = Table(self.path, "a new table", [*FIELDS, journal.new_stamp()], [])
            if content.removeprefix(BOM.encode()).strip():
                table = _table(self.path)
                if table.dialect is None or self.path.suffix.lower() == ".gz":
                    raise UserError(f"`review` writes {self.path}, so it must be a plain CSV file.")
            self._columns, self._stamp = _columns(table), journal.stamp_of(table)
            self._draft = TableDraft(table, free_text=self._columns["caption"])
            whole, count = journal.restored(rows := _located_rows(table, [self.media]), table)
            if not count:
                self.corrections, self._content = Corrections(rows), content
                return
            time.sleep(SETTLING_SECONDS)
            if self._write(content, rows, whole):
                self.restored = count

    def name_for(self, picture: Path) -> str:
        """Relative to this file, so that the two can be moved together."""
        try:
            return Path(os.path.relpath(picture, self.path.parent)).as_posix()
        except ValueError:  # on another drive
            return str(picture.absolute())

    def save(self, changes: list[journal.Replacement]) -> bool:
        """All at once, on the disk. False if the file has changed meanwhile."""
        before, self._content, rows = self._content, None, [*self.corrections.rows]
        typed = [] if self._stamp else [row.image for row in rows] or [""]
        if content := self._write(before, rows, journal.replaced(rows, changes)):
            journal.note(self.path, self._stamp, typed, changes)
            self._content, self.restored = content, 0
        return bool(content)

    def _read(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""

    def _write(self, before: bytes | None, old: list[Correction], new: list[Correction]) -> bytes:
        """Empty if the file is no longer as `before`. A changed row keeps the user's cells."""
        names = dict.fromkeys([*FIELDS, *(VALUE + name for row in new for name in row.values)])
        self._columns |= {n: self._draft.add_column(n) for n in names if n not in self._columns}
        last, self._stamp = self._stamp, journal.new_stamp()
        if last:
            self._draft.head = self._draft.head.replace(last, self._stamp)
        else:
            self._draft.add_column(self._stamp)
        lines = {row.line: row for row in old}
        for line in lines.keys() - {row.line for row in new}:
            self._draft.remove(line)
        rows = [row if lines.get(row.line) is row else self._put(row) for row in new]
        with atomic(self.path) as scratch:
            if self._read() != before:
                return b""
            scratch.write_bytes(content := self._draft.content())
        self.corrections = Corrections(rows)
        return content

    def _put(self, row: Correction) -> Correction:
        line = row.line or self._draft.append()
        cells = row.cells | {VALUE + name: text or NONE for name, text in row.values.items()}
        self._draft.set(line, {i: guarded(cells.get(name)) for name, i in self._columns.items()})
        return replace(row, line=line)


def _table(path: Path, encoding: str = "utf-8") -> Table:
    try:
        return read_table(path, encoding, IMAGE_COLUMNS + FIELDS)
    except UserError as error:
        # The usual advice goes on to name --encoding, which is that of the facts.
        fault, advice, _ = str(error).partition("Save it as UTF-8")
        raise UserError(fault + (advice and f"{advice}, which Excel calls `CSV UTF-8`.")) from error


def _columns(table: Table) -> dict[str, int]:
    """Where each of `FIELDS` is, and each predicted column. The first two must be there."""
    advice = "A table of corrections has a header with `image` and `caption`."
    image = next((name for name in IMAGE_COLUMNS if table.find(name) is not None), "image")
    needed = {"image": table.column(image, advice), "caption": table.column("caption", advice)}
    values = (re.match(r"\s*value\s*:(.+)", name, re.IGNORECASE) for name in table.header)
    needed |= {VALUE + found[1].strip(): i for i, found in enumerate(values) if found}
    return needed | {name: i for name in FIELDS[2:] if (i := table.find(name)) is not None}


def _rows(table: Table) -> Iterator[Correction]:
    journal.stamp_of(table)  # refuses a newer format, before its rows can be misread
    columns = _columns(table)
    for line, cells, _ in table.rows(free_text=columns["caption"]):
        texts = {name: unguarded(cells[i]) for name, i in columns.items()}
        given: Any = {name: texts[name].lower() for name in FIELDS[2:] if texts.get(name)}
        values = {n.removeprefix(VALUE): x for n, x in texts.items() if x and n not in FIELDS}
        given["values"] = {name: "" if x.lower() == NONE else x for name, x in values.items()}
        try:
            if not any(map(journal.STAMP.match, cells)):  # the header of a file that was joined
                yield Correction(texts["image"], texts["caption"], line=line, **given)
        except UserError as error:
            raise UserError(f"{table.path}, line {line}: {error}") from error


def _located_rows(table: Table, media: Iterable[FilePath]) -> list[Correction]:
    """A picture that is found gets its hash, so that it is also known under another name."""
    matches = _locate(rows := [*_rows(table)], table.path, media)
    for number, row in enumerate(rows):
        if file := matches.files.get(row.image):
            rows[number] = replace(row, file=Path(file), hash=row.hash or file_hash(Path(file)))
    if lost := [row.image for row in rows if row.caption and not row.hash]:
        advice = matches.advice if matches.doubts else "Give their paths, relative to that file."
        warn(f"{table.path}: {len(lost):,} rows name no one picture: {some_of(lost)}. {advice}")
    return [row for row in rows if row.hash or row.image not in matches.contested]


def _locate(rows: list[Correction], table: Path, media: Iterable[FilePath]) -> Matches[str, str]:
    """Among the media first, and then beside the table and in the folders there."""
    names, starts = [row.image for row in rows if row.image], [table.parent, Path()]
    found = match_files(names, files_in(media), starts)
    if absent := set(names) - found.files.keys() - found.contested.keys():
        beside = chain(table.parent.glob("*"), table.parent.glob("*/*"))
        nearby = match_files(names, [file for file in beside if is_media(file.name)], starts)
        found.files.update({n: file for n, file in nearby.files.items() if n in absent})
        found.contested.update({n: fit for n, fit in nearby.contested.items() if n in absent})
    # A row typed as `42` still overrides the row `photos/42.jpg` above it.
    ids = {n: fit[0] for n, fit in found.contested.items() if len(fit) == 1}
    found.files.update({n: file for n, file in ids.items() if n == Path(file).stem})
    return found
