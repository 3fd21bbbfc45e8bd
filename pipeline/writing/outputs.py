"""The files that `caption` and `review` can write. Each is added to, under its lock."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ..captioning.cells import certain
from ..captioning.facts_table import FactsTable
from ..captioning.result import Caption, Unreadable
from ..errors import UserError, some_of
from ..reading.metadata import Sidecars, is_still
from ..storage import atomic, require_writable
from ..text.row import Columns
from .fill import Fill
from .lists import METADATA, caption_table, metadata_folder, metadata_lines
from .record import Foreign, Record
from .xmp import Description

Result = Caption | Unreadable
# From the file, if it has any content, to its next content. None leaves it, and b"" removes it.
Merge = Callable[[Path | None, Record], bytes | None]
EMBEDDED = (".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".webp")  # the rest get sidecars
SAMPLE = 8  # captions, which show whether the column to fill is of their kind


@dataclass(frozen=True)
class Outputs:
    csv: Path | None = None
    fill: Sequence[str] = ()  # with these columns, `csv` is the table of facts again
    metadata: Path | None = None  # the folder that it describes
    txt: bool = False
    xmp: bool = False
    embed: bool = False
    overwrite: bool = False
    corrections: str = ""  # the name of their file
    control: str = "--overwrite"  # what messages call that option
    min_certainty: float | None = None  # a caption below it is left for review
    lists: Columns = field(default_factory=Columns)  # what the model fills beside the caption

    def names(self) -> list[str]:
        """Of what is written."""
        tables = self.csv, self.metadata and self.metadata / METADATA
        sidecars = self.txt and "text sidecars", self.xmp and "XMP sidecars"
        return [str(n) for n in (*tables, *sidecars, self.embed and "the pictures' metadata") if n]


class Writer:
    """Writes a picture's own files at once, and the tables when all results are in."""

    def __init__(self, outputs: Outputs, langs: Sequence[str], facts: FactsTable | None) -> None:
        if len(langs) > 1 and (outputs.txt or outputs.metadata):
            raise UserError("--txt and --metadata hold one language. Give one --lang with them.")
        self._outputs, self._langs, self._facts = outputs, langs, facts
        self._results: list[Result] = []
        self._sidecars, self._txt_owners = Sidecars(), dict[str, Path]()
        self.written, self._kept, self._removed = set[str](), set[str](), set[str]()  # pictures
        self._notes, self.faults = list[str](), list[str]()

    def write(self, results: Iterable[Result], total: int) -> list[str]:
        """Returns a report on the `total` files. One that cannot be written stops no other."""
        self.check([])
        level, left, values = self._outputs.min_certainty, 0, 0
        for result in results:
            if isinstance(result, Caption):
                left += bool(result.caption) and not result.reaches(level)
                values += sum(own.certainty < (level or 0) for own in result.columns.values())
                result = certain(result, level)  # a blank takes out an earlier run's text
            if self._outputs.csv or self._outputs.metadata:
                self._results.append(result)
            if len(self._results) == SAMPLE:
                self.check(self._results)
            if isinstance(result, Caption):
                self._write_own_files(result)
        for path, merge in self._tables(self._results).items():
            try:
                self._update(path, path, merge)
            except Foreign:  # it has appeared meanwhile
                self._update(spare := _spare(path), spare, merge)
                self.faults.append(f"{path} is another table, so the captions are in {spare}.")
        return self._report(total, left, values)

    def _report(self, total: int, left: int, values: int) -> list[str]:
        level = self._outputs.min_certainty
        noun = "text" if self._outputs.lists.cells else "caption"
        kept = f"{len(self._kept):,} ({some_of(sorted(self._kept), 3)})"
        advice = f"To replace those, use {self._outputs.control}."
        exported = f"Exported the {noun}s of {len(self.written):,} of {total:,} files."
        report = [
            self._outputs.names() and exported,
            *dict.fromkeys(self._notes),
            left and f"Captions left for review, as they are below {level}: {left:,}.",
            values and f"Values left for review: {values:,}.",
            self._removed and f"Files whose old {noun} was taken out: {len(self._removed):,}.",
            self._kept and f"Files that keep a text of their own: {kept}. {advice}",
        ]
        return [line for line in report if isinstance(line, str)]

    def check(self, sample: Sequence[Result]) -> None:
        """Refuse before the work what would fail after it."""
        for path, merge in self._tables(sample).items():
            require_writable(path)
            try:
                self._update(path, path, merge, trial=True)
            except Foreign:
                if not self._results and not _spare(path).exists():
                    advice = f"Name a new file, or use {self._outputs.control} to replace it."
                    raise UserError(f"{path} exists, and is another table. {advice}") from None

    def _tables(self, results: Sequence[Result]) -> dict[Path, Merge]:
        outputs, captions = self._outputs, [r for r in results if isinstance(r, Caption)]
        found: dict[Path, Merge] = {}
        if outputs.csv and outputs.fill and (facts := self._facts):
            choice = outputs.fill, self._langs, outputs.lists
            found[outputs.csv] = lambda *old: Fill(facts.current(), *choice).content(captions, *old)
        elif outputs.csv:
            found[outputs.csv] = partial(caption_table, results, outputs.lists)
        if root := outputs.metadata:
            by_folder = defaultdict[Path, list[Caption]](list, {} if captions else {root: []})
            for result in captions:
                by_folder[metadata_folder(root, result.path)].append(result)
            found |= {f / METADATA: partial(metadata_lines, f, c) for f, c in by_folder.items()}
        return found

    def _write_own_files(self, result: Caption) -> None:
        outputs, picture, merges = self._outputs, Path(result.path), dict[Path, Merge]()
        if outputs.txt and (path := self._txt_of(picture)):
            merges[path] = partial(_text, result)
        if outputs.xmp or outputs.embed:
            beside = self._sidecars.find(picture, shared=True)
            description = Description(result, outputs.lists, self._langs[0], beside)
            if embeds := outputs.embed and picture.suffix.lower() in EMBEDDED:
                merges[picture] = description.embedded
            if outputs.xmp or not embeds:
                merges[self._sidecars.find(picture)] = description.sidecar
        for path, merge in merges.items():
            try:
                self._update(path, picture, merge)
            except (UserError, OSError) as error:
                reason = getattr(error, "strerror", "") or error
                self.faults.append(f"Not written: {path}: {reason}")

    def _txt_of(self, picture: Path) -> Path | None:
        """Never one for both a.jpg and a.png. A phone's still has the one of its clip."""
        path = picture.with_suffix(".txt")
        if not is_still(picture) and any(map(is_still, self._sidecars.rivals(picture))):
            return None
        owner = self._txt_owners.setdefault(os.path.abspath(path), picture)
        if path == picture or owner.name != picture.name:
            self.faults.append(f"{picture} gets no .txt, as that name is taken. Rename it.")
            return None
        return path

    def _update(self, path: Path, subject: Path, merge: Merge, trial: bool = False) -> None:
        """`subject` is the file whose record it is: the table, or the picture of a sidecar."""
        with atomic(path) as scratch:
            record = Record(subject, self._outputs.corrections, self._outputs.overwrite)
            old = path.read_bytes() if path.exists() else b""
            try:
                content = merge(path if old else None, record)
            except Foreign:
                if not self._outputs.overwrite:
                    raise
                content = merge(None, record)
            if trial:
                return
            if content not in (None, old):
                require_writable(path)
                if content:
                    scratch.write_bytes(content)
                else:
                    path.unlink()
            record.save()
        self.written |= record.written
        self._kept |= record.kept
        self._removed |= record.removed
        self._notes += record.notes


def _text(result: Caption, old: Path | None, record: Record) -> bytes | None:
    before = old.read_bytes().decode(errors="replace").strip() if old else ""
    text = record.settle("txt", before, result.caption, result)
    return None if text == before else f"{text}\n".lstrip().encode()


def _spare(path: Path) -> Path:
    return path.with_stem(f"{path.stem}-2")
