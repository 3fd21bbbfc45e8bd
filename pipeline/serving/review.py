"""The state of a review: each file's suggested caption, and what a person has decided about it."""

import os
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event, RLock
from typing import TYPE_CHECKING, Any

from ..captioning.corrections import Correction, Corrections
from ..captioning.facts_table import FactsTable
from ..errors import UserError
from ..reading.dataset import media_files
from ..reading.ids import VIDEO_TYPES
from ..storage import file_hash, text_hash
from ..writing.corrections_file import ChangedMeanwhile, CorrectionsFile
from ..writing.entry import Entry
from .server import printable

if TYPE_CHECKING:  # the page opens before torch is imported
    from ..captioning.captioner import Caption

Decision = tuple[str, str]  # a caption, and its status


@dataclass(eq=False)
class Item:
    name: str  # within the folder
    path: Path
    hash: str = ""  # once the file is read
    facts: dict[str, str] = field(default_factory=dict)
    suggestion: "Caption | None" = None
    error: str = ""  # why there is no suggestion
    saved: Correction | None = None
    version: int = 0  # the review's, when this last changed

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower().removeprefix(".") in VIDEO_TYPES

    @property
    def decision(self) -> Decision | None:
        return (self.saved.caption, self.saved.status) if self.saved else None

    def view(self) -> dict[str, Any]:
        """What the page is told."""
        found, saved = self.suggestion, self.saved
        return {
            "name": self.name,
            "version": self.version,
            "video": self.is_video,
            "facts": self.facts,
            "error": printable(self.error),
            "saved": saved and {"caption": saved.caption, "status": saved.status},
            "suggestion": found
            and {
                "caption": found.caption,
                "certainty": found.certainty,
                "doubts": found.doubtful_words,
                "alternatives": found.alternatives,
            },
        }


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
        self.fault = ""  # why the corrections file cannot be read just now
        self.wanted: list[Item] = []  # what the page shows, or is about to
        self.stirred = Event()  # set when there may be something new to caption
        self._by_file = {Path(os.path.abspath(item.path)): item for item in self.items.values()}
        self._lock, self._version = RLock(), 0
        self.file.refresh()

    @property
    def corrections(self) -> Corrections:
        with self._lock:
            return self.file.corrections

    @property
    def subject(self) -> str | None:
        """What is reviewed. A page that outlives its server goes on only with the same."""
        named = f"{os.path.abspath(self.folder)} {os.path.abspath(self.file.path)} {self.lang}"
        return text_hash(printable(named)) if self.lang else None

    def begin(
        self, lang: str, default_lang: str, facts: FactsTable | None, max_chars: int | None = None
    ) -> None:
        """Once the model is loaded. `default_lang` is that of a correction that names none."""
        with self._lock:
            self.lang, self._default_lang, self.facts = lang, default_lang, facts
            self.max_chars = max_chars
            if facts:
                for item in self.items.values():
                    self._change(item, facts=facts.of(item.path))
            self._find_decisions()

    def changes(self, since: int | None, wanted: Sequence[str]) -> dict[str, Any]:
        """The items that changed after the version `since`, or else all."""
        with self._lock:
            self.follow_file()
            self.wanted = [self.items[name] for name in wanted if name in self.items]
            self.stirred.set()
            items = self.items.values()
            return {
                "run": self.run,
                "subject": self.subject,
                "version": self._version,
                "lang": self.lang,
                "max_chars": self.max_chars,
                "fault": printable(self.fault),
                "waiting": sum(not (i.suggestion or i.error or i.saved) for i in items),
                "items": [i.view() for i in items if since is None or i.version > since],
            }

    def follow_file(self) -> None:
        """Take in any edit that was made to the corrections file from outside."""
        with self._lock:
            try:
                if self.file.refresh():
                    self._find_decisions()
                self.fault = ""
            except (UserError, OSError) as error:
                self.fault = f"Nothing can be saved until the corrections file is mended. {error}"

    def decide(self, item: Item, decision: Decision | None, was: Decision | None) -> bool:
        """Save a decision, or with None withdraw it. False if `was` is no longer the saved one."""
        digest = item.hash or file_hash(item.path)
        with self._lock:
            self.identify(item, digest)
            while True:
                self.follow_file()
                if self.fault:
                    raise UserError(self.fault)
                if item.decision == decision:  # as when an answer was lost, and the page asks again
                    return True
                if item.decision != was:
                    return False
                try:
                    self.file.save(list(self._rows_of(item)), self._correction(item, decision))
                except ChangedMeanwhile:
                    continue
                self._find_decisions_for(item.hash)
                self.stirred.set()
                return True

    def identify(self, item: Item, digest: str) -> None:
        """With its hash, a file finds its correction under any name."""
        with self._lock:
            if digest != item.hash:
                item.hash, presumed = digest, item.saved
                self._find_decision(item)
                if presumed and presumed.hash != digest:  # as when files were numbered anew
                    self._find_decisions_for(presumed.hash)

    def suggest(self, item: Item, suggestion: "Caption | None", error: str = "") -> None:
        with self._lock:
            self._change(item, suggestion=suggestion, error=error)

    def entries(self, reviewed_only: bool) -> list[Entry]:
        """To export. A file that waits for its caption has none."""
        with self._lock:
            self.follow_file()
            found = []
            for item in self.items.values():
                if item.saved:
                    found.append(Entry(str(item.path), self.lang, item.saved.caption))
                elif item.suggestion and not reviewed_only:
                    found.append(Entry.of(item.suggestion))
                elif item.error and not reviewed_only:
                    found.append(Entry(str(item.path), error=item.error))
            return found

    def _change(self, item: Item, **values: Any) -> None:
        if any(getattr(item, name) != value for name, value in values.items()):
            self._version += 1
            vars(item).update(values, version=self._version)

    def _find_decisions(self) -> None:
        # Until a file is read, it is taken to be the one that was corrected under its name.
        presumed = {self._by_file.get(r.file): r.hash for r in self.corrections.rows if r.file}
        for item in self.items.values():
            self._find_decision(item, presumed.get(item, ""))

    def _find_decisions_for(self, digest: str) -> None:
        for item in self.items.values():
            if item.hash == digest:
                self._find_decision(item)

    def _find_decision(self, item: Item, presumed: str = "") -> None:
        self._change(item, saved=self._row_of(item, item.hash or presumed, self.corrections))

    def _row_of(self, item: Item, digest: str, corrections: Corrections) -> Correction | None:
        """A copy of a reviewed picture is offered the same caption, but is not yet reviewed."""
        row = corrections.find(str(item.path), digest, self.lang, self._default_lang)
        named = self._by_file.get(row.file, item) if row and row.file else item
        return None if row and named is not item and named.hash in ("", row.hash) else row

    def _rows_of(self, item: Item) -> Iterator[Correction]:
        """The row that holds, and then those that it hides."""
        rows = [row for row in self.corrections.rows if row.hash in (item.hash, "")]
        while found := self._row_of(item, item.hash, Corrections(rows)):
            yield found
            rows.remove(found)

    def _correction(self, item: Item, decision: Decision | None) -> Correction | None:
        if decision is None:
            return None
        name, file = printable(self.file.name_for(item.path)), Path(os.path.abspath(item.path))
        return Correction(name, decision[0], self.lang, decision[1], item.hash, file)
