"""What `add` keeps in a project: copies of pictures, their captions, and where each came from."""

import csv
import shutil
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .. import layout, storage
from ..raw_inputs import relative_path
from ..text.row import Row

FOLDER = layout.DATA / "added"
MEDIA, CAPTIONS, SOURCES = FOLDER / "media", FOLDER / "captions", FOLDER / "sources.json"
HEADER = "image", "caption"
KEY_LENGTH = 16  # digits of a picture's hash, which name the folder of its copy

Cells = tuple[tuple[str, str], ...]  # a picture's predicted columns, each with its text


class Added(NamedTuple):
    lang: str
    copy: str  # below MEDIA. It keeps its name, by which `score` notices a test picture
    caption: str
    file: str = ""  # the original; unknown for a row that the user has typed or changed
    table: str = ""  # the file of corrections that gave it, if one did
    cells: Cells = ()

    @property
    def key(self) -> str:
        return self.copy[:KEY_LENGTH]

    @classmethod
    def of(cls, file: Path, lang: str, caption: str, cells: Cells, table: str = "") -> "Added":
        """It has no copy yet. A blank caption withdraws the picture."""
        return cls(lang, "", caption, relative_path(file), table, cells)


def cells_of(row: Row, keywords: str | None) -> Cells:
    """A keyword ends in a semicolon, so that even a single one shows which the separator is."""
    ends = {name: ";" * (name == keywords) for name in row if row[name] and name not in HEADER}
    return tuple((name, " ".join(value + end for value in row[name])) for name, end in ends.items())


def _key_of(file: str) -> str:
    return storage.file_hash(Path(file))[:KEY_LENGTH] if Path(file).is_file() else ""


def updated(stored: list[Added], new: list[Added]) -> list[Added]:
    """A file keeps only its newest captions. Identical files are one picture, with those of all."""
    key, copies = cache(_key_of), {row.key: row.copy for row in stored}
    for row in new:
        copies.setdefault(key(row.file), f"{key(row.file)}/{Path(row.file).name}")
    new = [row._replace(copy=copies[key(row.file)]) for row in new]
    described, named = {(x.lang, x.key) for x in new}, {(x.lang, x.file) for x in new}
    files, contents = {x.file for x in new}, {x.key for x in new}

    def is_replaced(row: Added) -> bool:
        if (row.lang, row.key) in described:  # unless it is an identical file, and still there
            return (row.lang, row.file) in named or key(row.file) != row.key
        return row.file in files and row.key not in contents  # it has been retouched

    return [row for row in stored if not is_replaced(row)] + [row for row in new if row.caption]


def load() -> list[Added]:
    """The files of captions say what there is, for the user may edit them."""
    sources = defaultdict(list)
    for source in storage.load(SOURCES, "added")["rows"] if SOURCES.exists() else []:
        sources[Added(*source[:3])].append(Added(*source))
    rows: list[Added] = []
    for path in sorted(CAPTIONS.glob("*.csv")):
        with path.open(encoding="utf-8-sig", newline="") as file:
            for row in csv.DictReader(file):
                own = Added(path.stem, row.pop("image"), row.pop("caption"))
                cells = tuple((name, text) for name, text in row.items() if name and text)
                rows += [source._replace(cells=cells) for source in sources.get(own, [own])]
    return rows


def save(rows: Sequence[Added], before: Sequence[Added]) -> None:
    """In an order that leaves no caption without its picture, wherever it is stopped."""
    for row in rows:
        if not (MEDIA / row.copy).exists() and _key_of(row.file) == row.key:
            with storage.atomic(MEDIA / row.copy) as scratch:
                shutil.copyfile(row.file, scratch)
    for lang in {row.lang for row in [*rows, *before]}:
        own = {(row.copy, row.caption): dict(row.cells) for row in rows if row.lang == lang}
        names = sorted({name for row in own.values() for name in row})
        cells = sorted((*key, *(row.get(name, "") for name in names)) for key, row in own.items())
        with (
            storage.atomic(CAPTIONS / f"{lang}.csv") as scratch,
            scratch.open("w", encoding="utf-8", newline="") as file,
        ):
            csv.writer(file, quoting=csv.QUOTE_ALL).writerows([(*HEADER, *names), *cells])
    storage.save(SOURCES, "added", rows=sorted({row[:-1] for row in rows}))
    gone = {row.key for row in before} - {row.key for row in rows}
    for folder in MEDIA.glob("*/"):
        if folder.name in gone:
            shutil.rmtree(folder)
