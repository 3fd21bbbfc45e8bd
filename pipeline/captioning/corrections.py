"""Corrections: the captions that the user has given to certain pictures, and their plain table."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from ..errors import UserError, some_of, warn
from ..languages import language
from ..reading.dataset import files_in
from ..reading.ids import Matches, is_media
from ..reading.named_files import FilePath, NamesByFile, match_files
from ..reading.table import Table
from ..reading.tables import read_table
from ..storage import file_hash
from . import journal
from .result import Caption, certainty_level

IMAGE_COLUMNS = ("image", "path", "file", "file_name", "video", "image_id", "id")
FIELDS = ("image", "caption", "lang", "status", "hash", "certainty")
STATUSES = ("accepted", "edited", "unchecked")
VALUE, NONE = "value: ", "(none)"  # before a predicted column's name; a cell decided to be blank
# The quote that keeps a spreadsheet from computing a cell.
_GUARD = re.compile(r"^'(?='*\s*[-=+@＝＋－＠])")


@dataclass(frozen=True)
class Correction:
    image: str  # a path or an id
    caption: str  # a blank one withdraws the picture's earlier corrections
    lang: str | None = None  # None is the model's first language
    status: str = "edited"  # `accepted` counts alike, and `unchecked` is never learnt from
    hash: str = ""  # SHA-256 of the file, by which it is known under any name
    file: Path | None = field(default=None, compare=False)  # as found; no other is ever opened
    line: int = field(default=0, compare=False)  # of the table
    certainty: float | None = None  # the model's, for an unchecked one
    values: Mapping[str, str] = field(default_factory=dict, hash=False)  # by predicted column

    def __post_init__(self) -> None:
        if not (self.image or self.hash):
            raise UserError("A correction needs an image.")
        if self.status not in STATUSES:
            raise UserError(f"The status {self.status!r} is neither {' nor '.join(STATUSES)}.")
        if self.hash and not re.fullmatch("[0-9a-f]{64}", self.hash):
            raise UserError(f"The hash {self.hash!r} is no SHA-256. It may be left blank.")
        certainty = None if self.checked else certainty_level(self.certainty)
        vars(self).update(lang=language(self.lang) if self.lang else None, certainty=certainty)

    @property
    def checked(self) -> bool:
        return self.status != "unchecked"

    @property
    def cells(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*FIELDS, "values")}

    def result(self, path: str, lang: str) -> Caption:
        certainty = 1.0 if self.checked else self.certainty
        return Caption(path, lang, self.caption, [], [], None, certainty, corrected=self.checked)


Replacement = tuple[Correction | None, Correction | None]  # the row that goes, and the next


class Corrections:
    """Of several rows for one picture and language, the last holds. An instance never changes."""

    def __init__(self, rows: Iterable[Correction] = ()) -> None:
        self.rows = tuple(rows)
        self._by_hash = defaultdict[str, list[Correction]](list)
        self._by_name = defaultdict[str, list[int]](list)
        for number, row in enumerate(self.rows):
            self._by_hash[row.hash].append(row)
            self._by_name[str(row.file or row.image)].append(number)
        self._by_hash.pop("", None)

    def extended(self, *rows: Correction) -> "Corrections":
        return Corrections([*self.rows, *rows])

    def find(self, path: str, hash: str, lang: str, default_lang: str) -> Correction | None:
        row = next(self.rows_for(path, hash, lang, default_lang), None)
        return row if row and row.caption else None

    def rows_for(self, path: str, hash: str | None, lang: str, first: str) -> Iterator[Correction]:
        """The row that holds, and then those that it hides. `hash` is None for an unread file.

        A row with a hash is for that content, under any name. One without is for that name.
        """
        # Two products may share a photograph, so the file's own rows go before its copies'.
        own = [row for row in self.rows_named(path) if hash is None or row.hash in ("", hash)]
        others = (row for row in reversed(self._by_hash.get(hash or "", [])) if row not in own)
        return (row for row in chain(reversed(own), others) if (row.lang or first) == lang)

    def rows_named(self, path: str) -> list[Correction]:
        """Those that name this very file, in their order, whatever their hash and language."""
        names = [os.path.abspath(path), *self._unlocated[path]] if path else []
        numbers = {number for name in names for number in self._by_name.get(name, [])}
        return [self.rows[number] for number in sorted(numbers)]

    def is_outdated(self, path: str, hash: str) -> bool:
        """Whether the only corrections under this name are for a file with other content."""
        rows = self.rows_named(path)
        stale = bool(rows) and all(row.hash and row.caption for row in rows)
        return stale and hash not in self._by_hash

    def latest(self, lang: str, default_lang: str) -> list[Correction]:
        """The rows to learn from: for each file the one that holds, if a person has checked it."""
        rows = (row for row in self.rows if row.checked)
        return [r for r in rows if self.find(str(r.file or ""), r.hash, lang, default_lang) is r]

    @cached_property
    def _unlocated(self) -> NamesByFile:
        return NamesByFile((row.image for row in self.rows if not row.file), starts=[Path()])


def replaced(rows: Sequence[Correction], changes: Iterable[Replacement]) -> list[Correction]:
    """A row that is no longer as a change found it has been edited since, and stays."""
    result, places = dict(enumerate(rows)), defaultdict(list)
    for place, row in result.items():
        places[row].append(place)
    taken = {(row.image, row.hash, row.lang) for row in rows}
    for place, (old, new) in enumerate(changes, len(rows)):
        if old and places[old]:
            taken.discard((old.image, old.hash, old.lang))
            line = result.pop(place := places[old].pop()).line
            new = new and replace(new, line=line)
        elif old or (new and (new.image, new.hash, new.lang) in taken):
            continue
        if new:
            result[place] = new
            places[new].append(place)
    return [result[place] for place in sorted(result)]


def restored(rows: list[Correction], table: Table) -> tuple[list[Correction], int]:
    """With the saves that this copy of the table lacks, and for how many pictures that matters."""

    def row_of(cells: dict[str, Any]) -> Correction:
        file = Path(os.path.abspath(table.path.parent / cells["image"]))
        return Correction(**cells, file=file if os.path.isfile(file) else None)

    missed = journal.missed(table, {"", *(row.image for row in rows)})
    whole = replaced(rows, [(old and row_of(old), new and row_of(new)) for old, new in missed])
    return whole, len({row.hash for row in {*rows} ^ {*whole}})


def read_corrections(
    path: FilePath, media: Iterable[FilePath] = (), encoding: str = "utf-8"
) -> Corrections:
    """`media` are the folders and files among which an id is sought."""
    table = corrections_table(Path(path), encoding)
    rows, count = restored(located_rows(table, media), table)
    if count:
        warn(f"{path} was saved from an older copy. Later decisions, which still hold: {count:,}.")
    return Corrections(rows)


def located_rows(table: Table, media: Iterable[FilePath]) -> list[Correction]:
    """A picture that is found gets its hash, so that it is also known under another name."""
    matches = _locate(rows := [*_rows(table)], table.path, media)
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
        warn(f"{table.path}: {len(lost):,} rows name no one picture: {some_of(lost)}. {advice}")
    return located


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
        return read_table(path, encoding, IMAGE_COLUMNS + FIELDS)
    except UserError as error:
        # The usual advice goes on to name --encoding, which is that of the facts.
        fault, advice, _ = str(error).partition("Save it as UTF-8")
        raise UserError(fault + (advice and f"{advice}, which Excel calls `CSV UTF-8`.")) from error


def columns_of(table: Table) -> dict[str, int]:
    """Where each of `FIELDS` is, and each predicted column. The first two must be there."""
    advice = "A table of corrections has a header with `image` and `caption`."
    image = next((name for name in IMAGE_COLUMNS if table.find(name) is not None), "image")
    needed = {"image": table.column(image, advice), "caption": table.column("caption", advice)}
    values = (re.match(r"\s*value\s*:(.+)", name, re.IGNORECASE) for name in table.header)
    needed |= {VALUE + found[1].strip(): i for i, found in enumerate(values) if found}
    return needed | {name: i for name in FIELDS[2:] if (i := table.find(name)) is not None}


def _rows(table: Table) -> Iterator[Correction]:
    journal.stamp_of(table)  # refuses a newer format, before its rows can be misread
    columns = columns_of(table)
    for line, cells, _ in table.rows(free_text=columns["caption"]):
        texts = {name: _GUARD.sub("", cells[i].strip()) for name, i in columns.items()}
        given: Any = {name: texts[name].lower() for name in FIELDS[2:] if texts.get(name)}
        values = {n.removeprefix(VALUE): x for n, x in texts.items() if x and n not in FIELDS}
        given["values"] = {name: "" if x.lower() == NONE else x for name, x in values.items()}
        try:
            if not any(map(journal.STAMP.match, cells)):  # the header of a file that was joined
                yield Correction(texts["image"], texts["caption"], line=line, **given)
        except UserError as error:
            raise UserError(f"{table.path}, line {line}: {error}") from error
