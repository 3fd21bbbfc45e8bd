"""What `add` keeps in a project: copies of pictures, their captions, and where each came from."""

import csv
import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .. import layout, storage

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


def key_of(file: Path) -> str:
    return storage.file_hash(file)[:KEY_LENGTH] if file.is_file() else ""


def load_added() -> list[Added]:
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


def save_added(rows: Sequence[Added], before: Sequence[Added]) -> None:
    """In an order that leaves no caption without its picture, wherever it is stopped."""
    for row in rows:
        if not (MEDIA / row.copy).exists() and key_of(Path(row.file)) == row.key:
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
