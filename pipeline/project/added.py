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
KEY_LENGTH = 16  # digits of a picture's hash, which name the folder of its copy


class Added(NamedTuple):
    lang: str
    copy: str  # below MEDIA. It keeps its name, by which `score` notices a test picture
    caption: str
    file: str = ""  # the original; unknown for a row that the user has typed or changed
    table: str = ""  # the file of corrections that gave it, if one did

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
    rows = []
    for path in sorted(CAPTIONS.glob("*.csv")):
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows += [Added(path.stem, row["image"], row["caption"]) for row in csv.DictReader(file)]
    return [source for row in rows for source in sources.get(row, [row])]


def save_added(rows: Sequence[Added], before: Sequence[Added]) -> None:
    """In an order that leaves no caption without its picture, wherever it is stopped."""
    for row in rows:
        if not (MEDIA / row.copy).exists() and key_of(Path(row.file)) == row.key:
            with storage.atomic(MEDIA / row.copy) as scratch:
                shutil.copyfile(row.file, scratch)
    for lang in {row.lang for row in [*rows, *before]}:
        cells = sorted({(row.copy, row.caption) for row in rows if row.lang == lang})
        with (
            storage.atomic(CAPTIONS / f"{lang}.csv") as scratch,
            scratch.open("w", encoding="utf-8", newline="") as file,
        ):
            csv.writer(file, quoting=csv.QUOTE_ALL).writerows([("image", "caption"), *cells])
    storage.save(SOURCES, "added", rows=sorted(set(rows)))
    gone = {row.key for row in before} - {row.key for row in rows}
    for folder in MEDIA.glob("*/"):
        if folder.name in gone:
            shutil.rmtree(folder)
