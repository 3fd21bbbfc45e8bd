"""The state of a review: each file's suggested caption, and what a person has decided about it."""

import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from itertools import chain, takewhile
from pathlib import Path
from threading import RLock
from typing import Any

from ..captioning.corrections import Correction, Corrections
from ..captioning.facts_table import FactsTable
from ..captioning.result import Caption, Unreadable
from ..errors import UserError
from ..reading.dataset import media_files
from ..reading.ids import VIDEO_TYPES
from ..storage import file_hash
from ..writing.corrections_file import CorrectionsFile
from .server import printable

Decision = tuple[str, str]  # a caption, and its status
CHANGED = "The file has changed or gone since the review began. Reload the page to see it."
RESTORED = (
    "The corrections file was saved from an older copy. Decisions that were put back: {:,}. "
    "To withdraw one, use Reopen, or clear its caption in the file."
)


@dataclass(eq=False)
class Item:
    name: str  # within the folder
    path: Path
    hash: str | None = None  # once the file is read; "" if it cannot be
    facts: dict[str, str] = field(default_factory=dict)
    suggestion: Caption | None = None
    error: str = ""  # why there is no suggestion
    saved: Correction | None = None
    withdrawn: bool = False  # in this run, so an earlier export may hold its caption
    version: int = 0  # the review's, when this last changed

    @property
    def decision(self) -> Decision | None:
        return (self.saved.caption, self.saved.status) if self.saved else None

    def view(self) -> dict[str, Any]:
        """What the page is told."""
        found, saved = self.suggestion, self.saved
        return {
            "name": self.name,
            "version": self.version,
            "video": self.path.suffix.lower().removeprefix(".") in VIDEO_TYPES,
            "facts": self.facts,
            "error": printable(self.error),
            "saved": saved and {"caption": saved.caption, "status": saved.status},
            "suggestion": found and asdict(found) | {"path": self.name},
        }

    def result(self, lang: str, reviewed_only: bool) -> Caption | Unreadable | None:
        """To export. A blank caption takes a withdrawn one out of earlier exports."""
        path = str(self.path)
        if not (self.saved or reviewed_only) and (self.suggestion or self.error):
            return self.suggestion or Unreadable(path, self.error)
        if self.saved or self.withdrawn:
            caption = self.saved.caption if self.saved else ""
            return Caption(path, lang, caption, [], [], None, certainty=1.0, corrected=True)
        return None


class Review:
    """Its methods may be called from any thread."""

    def __init__(self, folder: Path, corrections: Path) -> None:
        self.folder, self.file = folder, CorrectionsFile(corrections, folder)
        paths = {printable(p.relative_to(folder).as_posix()): p for p in media_files(folder)}
        self.items = {name: Item(name, path) for name, path in paths.items()}
        self.run = uuid.uuid4().hex  # tells a page that the server was started anew
        self.lang = self._default_lang = ""  # until `begin`
        self.facts: FactsTable | None = None
        self.max_chars: int | None = None
        self.wanted: list[Item] = []  # what the page shows, or is about to
        self._lock, self._version = RLock(), 0
        self.file.refresh()

    @property
    def corrections(self) -> Corrections:
        with self._lock:
            return self.file.corrections

    @property
    def subject(self) -> str | None:
        """A page that outlives its server goes on only with the same. The token tells the rest."""
        return self.lang or None

    def begin(
        self, lang: str, default_lang: str, facts: FactsTable | None, max_chars: int | None = None
    ) -> None:
        """Once the model is loaded. `default_lang` is that of a correction that names none."""
        with self._lock:
            self.lang, self._default_lang, self.facts = lang, default_lang, facts
            self.max_chars = max_chars
            for item in self.items.values():
                self._change(item, facts=facts.of(item.path) if facts else {})
            self._find_decisions(self.items.values())

    def changes(self, since: int | None, wanted: Sequence[str]) -> dict[str, Any]:
        """The items that changed after the version `since`, or else all."""
        with self._lock:
            fault, items = self.follow_file(), self.items.values()
            self.wanted = [self.items[name] for name in wanted if name in self.items]
            return {
                "run": self.run,
                "subject": self.subject,
                "version": self._version,
                "lang": self.lang,
                "max_chars": self.max_chars,
                "folder": printable(self.folder.resolve().name),
                "corrections": printable(str(self.file.path)),
                "fault": printable(fault),
                "notice": RESTORED.format(self.file.restored) if self.file.restored else "",
                "waiting": sum(not (i.suggestion or i.error or i.saved) for i in items),
                "items": [i.view() for i in items if since is None or i.version > since],
            }

    def follow_file(self) -> str:
        """Take in any edit of the corrections file from outside, or return why that fails."""
        with self._lock:
            before = self.file.corrections
            try:
                self.file.refresh()
            except (UserError, OSError) as error:
                return f"Nothing can be saved until the corrections file is mended. {error}"
            finally:
                if self.file.corrections is not before:
                    self._find_decisions(self.items.values())
            return ""

    def decide(self, item: Item, decision: Decision | None, was: Decision | None) -> bool:
        """Save a decision, or with None withdraw it. False if `was` is no longer the saved one."""
        if self.identify(item) or not item.hash:
            raise UserError(CHANGED)
        name, file = printable(self.file.name_for(item.path)), Path(os.path.abspath(item.path))
        new = decision and Correction(name, decision[0], self.lang, decision[1], item.hash, file)
        with self._lock:
            while True:
                if fault := self.follow_file():
                    raise UserError(fault)
                if item.decision == decision:  # as when an answer was lost, and the page asks again
                    return True
                if item.decision != was:
                    return False
                old, own = [*self._rows_of(item)], self.corrections.rows_named(str(item.path))
                if new:  # an edit spares the hidden rows of other names, as of an archived folder
                    old[1:] = [row for row in old[1:] if row in own]
                if self.file.save(old, new):
                    item.withdrawn = not new
                    self._find_decisions(i for i in self.items.values() if i.hash == item.hash)
                    return True

    def identify(self, item: Item) -> bool:
        """Read the file, to find its decision under any name. True if it has changed since."""
        digest = _content_of(item.path)
        with self._lock:
            if changed := item.hash not in (None, digest):
                self._change(item, suggestion=None, error=CHANGED)
            item.hash = digest
            self._find_decisions([item])
            return changed

    def suggest(self, item: Item, suggestion: Caption | None, error: str = "") -> None:
        with self._lock:
            self._change(item, suggestion=suggestion, error=error)

    def entries(self, reviewed_only: bool) -> list[Caption | Unreadable]:
        """To export, each for what its file holds now. One that waits for its caption has none."""
        self.follow_file()
        items, rows = self.items.values(), self.file.corrections.rows
        for item in items:
            if item.saved or item.suggestion:
                self.identify(item)
        if {row.hash for row in rows} - {item.hash for item in items}:  # it may have a new name
            for item in items:
                self.identify(item)
        with self._lock:
            found = (i.result(self.lang, reviewed_only) for i in items if i.hash is not None)
            return [*filter(None, found)]

    def _change(self, item: Item, **values: Any) -> None:
        if any(getattr(item, name) != value for name, value in values.items()):
            self._version += 1
            vars(item).update(values, version=self._version)

    def _find_decisions(self, items: Iterable[Item]) -> None:
        for item in items:
            self._change(item, saved=next(self._rows_of(item), None))

    def _rows_of(self, item: Item) -> Iterator[Correction]:
        """The row that holds, and then those that it hides."""
        named = self.corrections.rows_named(str(item.path))
        # Until a file is read, the page shows what was decided under its name. No export does.
        own = [row for row in named[::-1] if item.hash is None or row.hash in ("", item.hash)]
        same = self.corrections.rows_of_content(item.hash or "")
        moved = (row for row in same[::-1] if row not in own and not _is_of_copy(row, item.path))
        rows = (row for row in chain(own, moved) if (row.lang or self._default_lang) == self.lang)
        return takewhile(lambda row: row.caption, rows)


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
