"""What `review` has saved in a corrections file, noted in a hidden folder beside it.

A stamp in the file's header has the format's version and the time of the last save. So a copy that
a spreadsheet opened earlier tells which saves it lacks.
"""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from itertools import dropwhile
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..reading.table import Table
from ..storage import RECORDS

VERSION = 2  # a file without a stamp has version 1
STAMP = re.compile(r"multicap (\d+) [\d :.-]{26}")


def new_stamp() -> str:
    return f"multicap {VERSION} {datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}"


def stamp_of(table: Table) -> str:
    found = next(filter(None, map(STAMP.search, table.header)), None)
    if found and int(found[1]) > VERSION:
        raise UserError(f"{table.path} has format version {found[1]}. Upgrade multicap.")
    return found[0] if found else ""


def note(path: Path, stamp: str, typed: list[str], changes: list[Any]) -> None:
    """A file that had no stamp yet is known again by the images that were `typed` in it."""
    _journal(path).parent.mkdir(exist_ok=True)
    _journal(path).touch(path.stat().st_mode)  # as private as the captions in it
    with _journal(path).open("a") as file:
        file.write("\n" + json.dumps({"stamp": stamp, "typed": typed, "changes": changes}))


def missed(table: Table, images: set[str]) -> list[Any]:
    """The changes that were saved after this copy, which names `images`, was opened."""
    stamp, journal, saves = stamp_of(table), _journal(table.path), []
    for line in journal.read_bytes().splitlines() if journal.exists() else []:
        with suppress(ValueError):  # the line of a save that was killed
            saves.append(json.loads(line))
    later = dropwhile(lambda s: s["stamp"] <= stamp if stamp else not images & {*s["typed"]}, saves)
    return [change for save in later for change in save["changes"]]


def _journal(path: Path) -> Path:
    return path.parent / RECORDS / f"{path.name}.saves-{VERSION}"
