"""Corrections: the captions that the user has given to certain pictures, and their plain table."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..errors import UserError, some_of, warn
from ..languages import language
from ..reading.dataset import media_files
from ..reading.ids import MEDIA_SUFFIX, IdIndex, bare_id
from ..reading.table import Table
from ..reading.tables import read_table
from ..storage import file_hash

FilePath = str | os.PathLike[str]

IMAGE_COLUMNS = ("image", "path", "file", "file_name", "video", "image_id", "id")
COLUMNS = (*IMAGE_COLUMNS, "caption", "lang", "status", "hash")
STATUSES = ("accepted", "edited")
# The quote that keeps a spreadsheet from computing a cell.
_GUARD = re.compile(r"^'(?='*\s*[-=+@＝＋－＠])")


@dataclass(frozen=True)
class Correction:
    image: str  # a path or an id
    caption: str  # a blank one withdraws the picture's earlier corrections
    lang: str | None = None  # None is the model's first language
    status: str = "edited"  # or `accepted`; both count alike
    hash: str = ""  # SHA-256 of the file, by which it is known under any name
    file: Path | None = None  # where the picture was found; no other file is ever opened
    line: int = 0  # of the table

    def __post_init__(self) -> None:
        if not (self.image or self.hash):
            raise UserError("A correction needs an image.")
        if self.status not in STATUSES:
            raise UserError(f"The status {self.status!r} is neither {' nor '.join(STATUSES)}.")
        if self.hash and not re.fullmatch("[0-9a-f]{64}", self.hash):
            raise UserError(f"The hash {self.hash!r} is no SHA-256. It may be left blank.")
        if self.lang:
            object.__setattr__(self, "lang", language(self.lang))


class Corrections:
    """Of several rows for one picture and language, the last holds. An instance never changes."""

    def __init__(self, rows: Iterable[Correction] = ()) -> None:
        self.rows = tuple(rows)

    def extended(self, *rows: Correction) -> "Corrections":
        return Corrections([*self.rows, *rows])

    def find(self, path: str, hash: str, lang: str, default_lang: str) -> Correction | None:
        """A row with a hash is for that content, under any name. One without is for that name."""
        same, named = self._by_hash.get(hash, []), self._named(path)
        same, named = (
            [row for row in numbers if (self.rows[row].lang or default_lang) == lang]
            for numbers in (same, named)
        )
        # Two products may share a photograph, so the copy's own rows go before the others'.
        own = [row for row in named if self.rows[row].hash in ("", hash)]
        found = self.rows[max(own or same)] if own or same else None
        return found if found and found.caption else None

    def is_outdated(self, path: str, hash: str) -> bool:
        """Whether the only corrections under this name are for a file with other content."""
        rows = [self.rows[row] for row in self._named(path)]
        stale = bool(rows) and all(row.hash and row.caption for row in rows)
        return stale and hash not in self._by_hash

    def latest(self, lang: str, default_lang: str) -> list[Correction]:
        """One for each picture."""
        rows = {r.hash or r.image: r for r in self.rows if (r.lang or default_lang) == lang}
        return [row for row in rows.values() if row.caption]

    def _named(self, path: str) -> list[int]:
        """The numbers of the rows whose `image` is this path, or a short form of it."""
        return [
            row
            for row in self._by_id.get(bare_id(path), [])
            if IdIndex([(self.rows[row].image, row)], "").find(os.path.abspath(path)) is not None
            or self.rows[row].file == Path(os.path.abspath(path))
        ]

    @cached_property
    def _by_hash(self) -> dict[str, list[int]]:
        return _numbers(row.hash for row in self.rows)

    @cached_property
    def _by_id(self) -> dict[str, list[int]]:
        return _numbers(bare_id(row.image) for row in self.rows)


def _numbers(keys: Iterable[str]) -> dict[str, list[int]]:
    found = defaultdict(list)
    for number, key in enumerate(keys):
        if key:
            found[key].append(number)
    return dict(found)


def read_corrections(
    path: FilePath, media: Iterable[FilePath] = (), encoding: str = "utf-8"
) -> Corrections:
    """`media` are the folders and files among which an id is sought.

    A picture that is found gets its hash, so that it is also known under another name.
    """
    path = Path(path)
    rows = correction_rows(read_table(path, encoding, COLUMNS))
    files = _Files(path, [Path(place) for place in media])
    located = []
    for row in rows:
        file = files.find(row.image) if row.image else None
        located.append(replace(row, file=file, hash=row.hash or (file_hash(file) if file else "")))
    if lost := [row.image for row in located if row.caption and not row.hash]:
        warn(
            f"{path}: {len(lost):,} of its pictures were not found, so nothing is learnt from "
            f"them: {some_of(lost)}. Give their paths, relative to that file."
        )
    return Corrections(located)


def correction_rows(table: Table) -> list[Correction]:
    """As the table has them. No picture is looked for."""
    image = next((i for name in IMAGE_COLUMNS if (i := table.find(name)) is not None), None)
    advice = "A table of corrections has a header with `image` and `caption`."
    image = table.column("image", advice) if image is None else image
    caption = table.column("caption", advice)
    optional = [table.find(name) for name in ("lang", "status", "hash")]
    rows = []
    for line, cells, _ in table.rows(free_text=caption):
        name, text = (_GUARD.sub("", cells[i].strip()) for i in (image, caption))
        lang, status, digest = ("" if i is None else cells[i].strip() for i in optional)
        try:
            status = status.lower() or "edited"
            rows.append(Correction(name, text, lang or None, status, digest.lower(), line=line))
        except UserError as error:
            raise UserError(f"{table.path}, line {line}: {error}") from error
    return rows


class _Files:
    """The places where a table's pictures may be, the likeliest first."""

    def __init__(self, table: Path, media: Sequence[Path]) -> None:
        self._table, self._media = table, media

    def find(self, image: str) -> Path | None:
        name = image.replace("\\", "/")
        for path in (self._table.parent / name, Path(name)):
            if os.path.isfile(path):
                return Path(os.path.abspath(path))
        if found := self._given.find(name):
            return found
        try:
            return self._nearby.find(name)
        except UserError:  # several folders have that name, and the user named none of them
            return None

    @cached_property
    def _given(self) -> IdIndex[Path]:
        return self._index(
            file
            for place in self._media
            for file in (media_files(place, quiet=True) if place.is_dir() else [place])
        )

    @cached_property
    def _nearby(self) -> IdIndex[Path]:
        """Beside the given files, beside the table, and in the folders beside it."""
        beside = {place.parent for place in self._media if not place.is_dir()}
        found = [*self._table.parent.glob("*"), *self._table.parent.glob("*/*")]
        return self._index([*found, *(file for folder in beside for file in folder.glob("*"))])

    def _index(self, files: Iterable[Path]) -> IdIndex[Path]:
        return IdIndex(((str(file), file) for file in _pictures(files)), str(self._table))


def _pictures(files: Iterable[Path]) -> Iterator[Path]:
    for file in files:
        if re.search(MEDIA_SUFFIX + "$", file.name) and os.path.isfile(file):
            yield Path(os.path.abspath(file))
