"""Corrections: the captions that the user has given to certain pictures, and their plain table."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from ..errors import UserError, some_of, warn
from ..languages import language
from ..reading.dataset import files_in
from ..reading.ids import Matches, is_media
from ..reading.named_files import FilePath, NamesByFile, match_files
from ..reading.table import Table
from ..reading.tables import read_table
from ..storage import file_hash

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
        # Two products may share a photograph, so the file's own rows go before its copies'.
        own = [row for row in self.rows_named(path) if row.hash in ("", hash)]
        for row in chain(reversed(own), reversed(self.rows_of_content(hash))):
            if (row.lang or default_lang) == lang:
                return row if row.caption else None
        return None

    def rows_named(self, path: str) -> list[Correction]:
        """Those that name this very file, in their order, whatever their hash and language."""
        names = [os.path.abspath(path), *self._unlocated[path]] if path else []
        numbers = {number for name in names for number in self._by_name.get(name, [])}
        return [self.rows[number] for number in sorted(numbers)]

    def rows_of_content(self, hash: str) -> list[Correction]:
        return self._by_hash.get(hash, [])

    def is_outdated(self, path: str, hash: str) -> bool:
        """Whether the only corrections under this name are for a file with other content."""
        rows = self.rows_named(path)
        stale = bool(rows) and all(row.hash and row.caption for row in rows)
        return stale and hash not in self._by_hash

    def latest(self, lang: str, default_lang: str) -> list[Correction]:
        """The rows that hold: one for each file."""
        return [
            r for r in self.rows if self.find(str(r.file or ""), r.hash, lang, default_lang) is r
        ]

    @cached_property
    def _by_hash(self) -> dict[str, list[Correction]]:
        found = defaultdict(list)
        for row in self.rows:
            if row.hash:
                found[row.hash].append(row)
        return found

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for number, row in enumerate(self.rows):
            found[str(row.file or row.image)].append(number)
        return found

    @cached_property
    def _unlocated(self) -> NamesByFile:
        return NamesByFile((row.image for row in self.rows if not row.file), starts=[Path()])


def read_corrections(
    path: FilePath, media: Iterable[FilePath] = (), encoding: str = "utf-8"
) -> Corrections:
    """`media` are the folders and files among which an id is sought.

    A picture that is found gets its hash, so that it is also known under another name.
    """
    path = Path(path)
    rows = correction_rows(corrections_table(path, encoding))
    matches = _locate(rows, path, media)
    located, lost = [], []
    for row in rows:
        file = Path(matches.files[row.image]) if row.image in matches.files else None
        row = replace(row, file=file, hash=row.hash or (file_hash(file) if file else ""))
        if row.caption and not row.hash:
            lost.append(row.image)
        if row.hash or row.image not in matches.contested:
            located.append(row)
    if lost:
        advice = matches.advice if matches.doubts else "Give their paths, relative to that file."
        warn(f"{path}: {len(lost):,} rows name no one picture: {some_of(lost)}. {advice}")
    return Corrections(located)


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


def corrections_table(path: Path, encoding: str = "utf-8") -> Table:
    try:
        return read_table(path, encoding, COLUMNS)
    except UserError as error:
        # The usual advice goes on to name --encoding, which is that of the facts.
        fault, advice, _ = str(error).partition("Save it as UTF-8")
        raise UserError(fault + (advice and f"{advice}, which Excel calls `CSV UTF-8`.")) from error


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
