"""What `review` has saved in a corrections file, noted in a hidden folder beside it.

A stamp in the file's header has the format's version and the time of the last save. So a copy that
a spreadsheet opened earlier tells which saves it lacks.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import dropwhile
from pathlib import Path
from typing import Any

from ..captioning.corrections import Correction
from ..errors import UserError
from ..reading.table import Table
from ..storage import RECORDS

VERSION = 2  # a file without a stamp has version 1
STAMP = re.compile(r"multicap (\d+) [\d :.-]{26}")
Replacement = tuple[Correction | None, Correction | None]  # the row that goes, and the next


def new_stamp() -> str:
    return f"multicap {VERSION} {datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}"


def stamp_of(table: Table) -> str:
    found = next(filter(None, map(STAMP.search, table.header)), None)
    if found and int(found[1]) > VERSION:
        raise UserError(f"{table.path} has format version {found[1]}. Upgrade multicap.")
    return found[0] if found else ""


def note(path: Path, stamp: str, typed: list[str], changes: list[Replacement]) -> None:
    """A file that had no stamp yet is known again by the images that were `typed` in it."""
    cells = [[row and row.cells for row in change] for change in changes]
    _journal(path).parent.mkdir(exist_ok=True)
    _journal(path).touch(path.stat().st_mode)  # as private as the captions in it
    with _journal(path).open("a") as file:
        file.write("\n" + json.dumps({"stamp": stamp, "typed": typed, "changes": cells}))


def restored(rows: list[Correction], table: Table) -> tuple[list[Correction], int]:
    """With the saves that this copy of the table lacks, and for how many pictures that matters."""

    def row_of(cells: dict[str, Any]) -> Correction:
        file = Path(os.path.abspath(table.path.parent / cells["image"]))
        return Correction(**cells, file=file if os.path.isfile(file) else None)

    stamp, journal, saves = stamp_of(table), _journal(table.path), []
    for line in journal.read_bytes().splitlines() if journal.exists() else []:
        with suppress(ValueError):  # the line of a save that was killed
            saves.append(json.loads(line))
    images = {"", *(row.image for row in rows)}
    later = dropwhile(lambda s: s["stamp"] <= stamp if stamp else not images & {*s["typed"]}, saves)
    missed = (change for save in later for change in save["changes"])
    whole = replaced(rows, [(old and row_of(old), new and row_of(new)) for old, new in missed])
    return whole, len({row.hash for row in {*rows} ^ {*whole}})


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


def _journal(path: Path) -> Path:
    return path.parent / RECORDS / f"{path.name}.saves-{VERSION}"
