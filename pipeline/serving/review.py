"""The state of a review: each file's suggested caption, and what a person has decided about it."""

import os
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from threading import RLock
from typing import Annotated, Any, NamedTuple

from pydantic import StringConstraints

from ..captioning.cells import Partial, cell_of, decided
from ..captioning.corrections import Correction, Corrections
from ..captioning.facts_table import FactsTable
from ..captioning.result import Caption, Unreadable
from ..errors import UserError, printable
from ..reading.dataset import media_files
from ..reading.ids import VIDEO_TYPES
from ..storage import file_hash
from ..text.row import Columns, Row
from ..writing.corrections_file import CorrectionsFile
from ..writing.journal import Replacement
from ..writing.outputs import Result

CHANGED = "The file has changed or gone since the review began. Reload the page to see it."
_TYPED = StringConstraints(strip_whitespace=True, max_length=20_000, pattern=r"^[^\x00]*$")


class Decision(NamedTuple):
    caption: Annotated[str, _TYPED, StringConstraints(min_length=1, max_length=5_000)]
    status: str
    certainty: float | None = None
    values: Mapping[str, Annotated[str, _TYPED]] = {}  # by predicted column


class Change(NamedTuple):
    name: str
    saved: Decision | None  # None withdraws the decision
    was: Decision | None  # what the page showed as saved


@dataclass(eq=False)
class Item:
    name: str  # within the folder
    path: Path
    facts: dict[str, str]
    lists: Columns
    given: Row  # the values that the user's table has
    hash: str | None = None  # once the file is read; "" if it cannot be
    suggestion: Result | None = None
    predicted: Result | None = None  # the model's latest row, also beside a decision
    learnt_from: Corrections | None = None  # what the suggestion was made with
    saved: Correction | None = None
    withdrawn: Correction | None = None  # in this run; blank, to take it out of earlier exports
    version: int = 0  # the review's, when this last changed

    @property
    def decision(self) -> Decision | None:
        row = self.saved
        return Decision(row.caption, row.status, row.certainty, row.values) if row else None

    @property
    def needs_model(self) -> bool:
        """A decision may leave columns open."""
        return not self.saved or bool(self.lists.cells and not self.predicted)

    def view(self) -> dict[str, Any]:
        """What the page is told."""
        found = self.suggestion
        return {
            "name": self.name,
            "version": self.version,
            "video": self.path.suffix.lower().removeprefix(".") in VIDEO_TYPES,
            "facts": self.facts,
            "row": [self._cell(name) for name in self.lists.cells],
            "error": printable(found.error) if isinstance(found, Unreadable) else "",
            "saved": self.decision and self.decision._asdict(),
            "suggestion": asdict(found) | {"path": ""} if isinstance(found, Caption) else None,
        }

    def result(self, lang: str, reviewed_only: bool, level: float | None) -> Result | None:
        """To export. A suggestion below `level` is given too, to be taken out of earlier ones."""
        found, path = self.suggestion, str(self.path)
        if row := self.saved:
            return decided(row.result(path, lang), row.values, self.predicted, self.lists)
        if found and not reviewed_only:
            return found
        if isinstance(found, Caption) and not found.reaches(level):
            return replace(Partial(**vars(found)), columns={}, keywords=[])
        return Partial(**vars(self.withdrawn.result(path, lang))) if self.withdrawn else None

    def _cell(self, name: str) -> dict[str, Any]:
        found = self.result("", reviewed_only=False, level=None)
        found = found if isinstance(found, Caption) else Caption("", "", "", [], [], None)
        cell, given = cell_of(found, name, self.lists), "; ".join(self.given.get(name, []))
        others = found.columns[name].alternatives if name in found.columns else []
        return {"text": cell.caption, "certainty": cell.certainty, "others": others, "given": given}


class Review:
    """Its methods may be called from any thread."""

    def __init__(
        self, file: CorrectionsFile, lang: str, first: str, facts: FactsTable | None, lists: Columns
    ) -> None:
        """`first` is the language of a correction that names none."""
        self.file, self.folder, self.facts = file, file.media, facts
        self.lang, self._first, self.lists = lang, first, lists
        self.items: dict[str, Item] = {}
        for path in media_files(self.folder):
            name = printable(path.relative_to(self.folder).as_posix())
            own, given = (facts.of(path), facts.row(path, lists)) if facts else ({}, {})
            self.items[name] = Item(name, path, own, lists, given)
        self.run = uuid.uuid4().hex  # tells a page that the server was started anew
        self.wanted: list[Item] = []  # what the page shows, or is about to use
        self.lock, self._version = RLock(), 0
        self._find_decisions(self.items.values())

    def changes(self, since: int | None, wanted: Sequence[str]) -> dict[str, Any]:
        """The items that changed after the version `since`, or else all."""
        with self.lock:
            fault, items = self.follow_file(), self.items.values()
            self.wanted = [self.items[name] for name in wanted if name in self.items]
            return {
                "run": self.run,
                "version": self._version,
                "lang": self.lang,
                "folder": printable(self.folder.resolve().name),
                "corrections": printable(str(self.file.path)),
                "fault": printable(fault),
                "restored": self.file.restored,
                "waiting": sum(item.needs_model and not item.suggestion for item in items),
                "outdated": sum(isinstance(item.suggestion, Caption) for item in self.outdated()),
                "items": [i.view() for i in items if since is None or i.version > since],
            }

    def outdated(self) -> list[Item]:
        """The wanted ones that lack a suggestion made with the latest corrections."""
        latest = self.file.corrections
        return [item for item in self.wanted if not item.saved and item.learnt_from is not latest]

    def follow_file(self) -> str:
        """Take in any edit of the corrections file from outside, or return why that fails."""
        with self.lock:
            before = self.file.corrections
            try:
                self.file.refresh()
            except (UserError, OSError) as error:
                return f"Nothing can be saved until the corrections file is mended. {error}"
            finally:
                if self.file.corrections is not before:
                    self._find_decisions(self.items.values())
            return ""

    def decide(self, changes: Sequence[Change]) -> dict[str, str]:
        """Save them at once. Returns those refused, with any reason but a change elsewhere."""
        gone = {c.name: CHANGED for c in changes if not self.identify(self.items[c.name])}
        with self.lock:
            while not (fault := self.follow_file()):
                # One may be saved already, as when an answer was lost and the page asks again.
                asked = [c for c in changes if c.saved != self.items[c.name].decision]
                refused = {c.name: "" for c in asked if c.was != self.items[c.name].decision} | gone
                todo = {self.items[c.name]: c.saved for c in asked if c.name not in refused}
                rows = [pair for item in todo for pair in self._replacements(item, todo[item])]
                if not rows or self.file.save(rows):
                    for item in todo:
                        item.withdrawn = item.saved and replace(item.saved, caption="")
                    hashes = {item.hash for item in todo}
                    self._find_decisions(i for i in self.items.values() if i.hash in hashes)
                    return refused
        raise UserError(fault)

    def identify(self, item: Item) -> bool:
        """Read the file, to find its decision under any name. False if it has changed or gone."""
        digest = _content_of(item.path)
        with self.lock:
            if changed := item.hash not in (None, digest):
                self._change(item, suggestion=Unreadable(str(item.path), CHANGED), predicted=None)
            item.hash = digest
            self._find_decisions([item])
            return bool(digest) and not changed

    def suggest(self, item: Item, found: Result, learnt_from: Corrections | None) -> None:
        """Without `learnt_from`, it only completes the row of a decision."""
        with self.lock:
            self._change(item, predicted=found)
            if learnt_from:
                self._change(item, suggestion=found)
                item.learnt_from = learnt_from

    def entries(self, reviewed_only: bool, level: float | None) -> list[Result]:
        """To export, each for what its file holds now. One that waits for its caption has none."""
        self.follow_file()
        items, rows = self.items.values(), self.file.corrections.rows
        for item in items:
            if item.saved or item.suggestion:
                self.identify(item)
        if {row.hash for row in rows} - {item.hash for item in items}:  # it may have a new name
            for item in items:
                self.identify(item)
        with self.lock:
            found = (i.result(self.lang, reviewed_only, level) for i in items if i.hash is not None)
            return [*filter(None, found)]

    def _change(self, item: Item, **values: Any) -> None:
        if any(getattr(item, name) != value for name, value in values.items()):
            self._version += 1
            vars(item).update(values, version=self._version)

    def _find_decisions(self, items: Iterable[Item]) -> None:
        for item in items:
            row = next(self._rows_of(item), None)
            self._change(item, saved=row if row and row.caption else None)

    def _rows_of(self, item: Item) -> Iterator[Correction]:
        # Until a file is read, the page shows what was decided under its name. No export does.
        corrections, path = self.file.corrections, str(item.path)
        for row in corrections.rows_for(path, item.hash, self.lang, self._first):
            if row in corrections.rows_named(path) or not _is_of_copy(row, item.path):
                yield row

    def _replacements(self, item: Item, decision: Decision | None) -> list[Replacement]:
        if not decision:
            return [(row, None) for row in self._rows_of(item)]
        name, file = printable(self.file.name_for(item.path)), Path(os.path.abspath(item.path))
        picture: Any = {"lang": self.lang, "hash": item.hash or "", "file": file}
        new = Correction(name, **picture, **decision._asdict())
        # An edit spares the hidden rows of other names, as of an archived folder.
        own = [item.saved, *self.file.corrections.rows_named(str(item.path))]
        old = [row for row in self._rows_of(item) if row in own]
        return [(old[0] if old else None, new), *((row, None) for row in old[1:])]


def _is_of_copy(row: Correction, file: Path) -> bool:
    """Whether the row's own picture is still there, as another file than this one."""
    if not row.file or _content_of(row.file) != row.hash:
        return False
    return row.file.name != file.name or not row.file.parent.samefile(file.parent)


def _content_of(file: Path) -> str:
    try:
        found = file.stat()
        return _hash_once(file, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
    except OSError:
        return ""


@cache
def _hash_once(file: Path, *_version: int) -> str:
    return file_hash(file)
