"""Which of a table's first rows is its header, if any is."""

import re
from collections.abc import Collection, Sequence
from itertools import islice
from statistics import median_low
from typing import NamedTuple

from .cells import is_file, is_url, mostly
from .names import is_known, language_in
from .table import Record, plain_name

SAMPLE = 50  # rows that are looked at
_VALUE = re.compile(r"[-+]?\d[\d.,:/ -]*$|\S+\s.*\w{3}[.!]$|.*[。！]$", re.DOTALL)
_LONG = re.compile(r"(\S+\s+){5}")  # a sentence without its full stop, or a long name


class Start(NamedTuple):
    row: int  # the header's index, or else the first data row's
    is_header: bool
    known: int  # how many of its names say that it is one


def find_header(records: Sequence[Record], expected: Collection[str]) -> Start:
    """The first row that is as wide as the table, unless the names in another say more.

    `expected` are the names that the caller will look for. Some record must not be blank.
    """
    filled = islice((i for i, record in enumerate(records) if not record.is_blank), SAMPLE)
    rows = {i: [cell.strip()[:300] for cell in records[i].cells] for i in filled}
    counts = {i: sum(map(bool, cells)) for i, cells in rows.items()}
    least = min(median_low(counts.values()), 2)  # a title fills one cell
    names = {plain_name(name.rpartition("!")[2]) for name in expected if not name.isdecimal()}
    known = {i: _known(cells, names - {""}) for i, cells in rows.items() if counts[i] >= least}
    width = median_low(map(_extent, rows.values()))
    full = next((i for i in known if _extent(rows[i]) >= width), min(known))
    best = max((i for i in known if i <= full), key=lambda i: (known[i], i))
    if known[best] < 2:  # one known word may be a value, so a row below needs two, and no value
        sure = (i for i in known if known[i] >= 2 and not any(map(_is_value, rows[i])))
        best = next(sure, best)
    below = [cells for i, cells in rows.items() if i > best]
    return Start(best, known[best] > 0 or not _is_data(rows[best], below), known[best])


def _known(cells: list[str], expected: set[str]) -> int:
    """Names count for a header, and values against it."""
    names = [cell for cell in cells if cell]
    if asked := sum(plain_name(name) in expected for name in names):
        return 1 + asked + sum(map(is_known, names))
    # A weight's unit or a state is a language's code too, so those count only among other names.
    if 1 < len(names) == _extent(cells) and all(is_known(n) or language_in(n)[1] for n in names):
        return len(names)
    known = sum(map(is_known, names))
    against = sum(_is_value(name) or (known < 2 and bool(_LONG.match(name))) for name in names)
    return max(known - against, 0)


def _is_data(cells: list[str], below: list[list[str]]) -> bool:
    """It has a value, or sentences and no name that stands above values."""
    above_values = False
    for index, cell in enumerate(cells):
        column = [row[index] for row in below if index < len(row) and row[index]]
        shape, *shapes = (re.sub(r"\d+", "0", text) for text in (cell, *column))
        if _is_value(cell) or ("0" in shape and mostly(shape.__eq__, shapes)):  # `clip1`, `clip2`
            return True
        if cell and column and not _LONG.match(cell):
            above_values |= all(_is_value(text) and " " not in text for text in column)
    return any(map(_LONG.match, cells)) and not above_values


def _is_value(cell: str) -> bool:
    return bool(_VALUE.match(cell)) or is_file(cell) or is_url(cell)


def _extent(cells: list[str]) -> int:
    return max(number for number, cell in enumerate(cells, 1) if cell)
