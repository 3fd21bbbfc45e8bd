"""Which of a table's first rows is its header, if any is."""

import re
from collections.abc import Collection, Sequence
from statistics import median_low
from typing import NamedTuple

from .columns import is_known
from .ids import MEDIA_SUFFIX
from .table import Record, plain_name

SAMPLE = 50  # rows that are looked at
_DATA = re.compile(
    rf"""[-+]?\d[\d.,:/ -]*     # a number or a date
    | .*{MEDIA_SUFFIX}(\#\S+)? | https?://.*
    | (\S+\s+){{5}}.* | .*\s.*\w{{4}}[.!] | .*[。！]  # a sentence""",
    re.VERBOSE | re.DOTALL,
)


class Start(NamedTuple):
    row: int  # the header's index, or else the first data row's
    is_header: bool
    known: int  # how strongly its names say that it is one


def find_header(records: Sequence[Record], expected: Collection[str]) -> Start:
    """The first row that is as wide as the table, unless the names in another say more.

    `expected` are the names that the caller will look for.
    """
    rows = {i: record.cells for i, record in enumerate(records[:SAMPLE]) if not record.is_blank}
    width = median_low(map(_extent, rows.values()))
    # A title fills one cell. Of two rows, the wider is the table's.
    least = 2 if 2 * sum(_filled(cells) > 1 for cells in rows.values()) >= len(rows) else 1
    names = {plain_name(name.rpartition("!")[2]) for name in expected if not name.isdecimal()}
    known = {i: _known(cells, names) for i, cells in rows.items() if _filled(cells) >= least}
    full = next((i for i in known if _extent(rows[i]) >= width), min(known))
    best = max((i for i in known if i <= full), key=lambda i: (known[i], i))
    if not known[best]:  # one known word may be a value, so a lower row needs two
        best = next((i for i in known if known[i] >= min(2, _filled(rows[i]), least)), best)
    is_header = known[best] > 0 or not any(_DATA.fullmatch(cell.strip()) for cell in rows[best])
    return Start(best, is_header, known[best])


def _known(cells: list[str], expected: set[str]) -> int:
    """Names count for a header, and values against it."""
    names = [cell.strip() for cell in cells if cell.strip()]
    if any(plain_name(name) in expected for name in names):
        return 2 + sum(plain_name(name) in expected or is_known(name) for name in names)
    return max(sum(map(is_known, names)) - sum(bool(_DATA.fullmatch(n)) for n in names), 0)


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _extent(cells: list[str]) -> int:
    return max(number for number, cell in enumerate(cells, 1) if cell.strip())
