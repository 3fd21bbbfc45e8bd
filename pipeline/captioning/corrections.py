"""Corrections: the captions that the user has given to certain pictures."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..languages import language
from ..reading.named_files import NamesByFile
from .result import Caption, certainty_level

FIELDS = ("image", "caption", "lang", "status", "hash", "certainty")
STATUSES = ("accepted", "edited", "unchecked")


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
        self._unlocated = NamesByFile((r.image for r in self.rows if not r.file), starts=[Path()])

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
