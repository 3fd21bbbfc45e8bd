"""A table's header: which row it is, if any, and what its names mean."""

import re
import tomllib
from collections.abc import Collection
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import median_low

from ..languages import find_language
from .cells import is_file, is_url, mostly
from .table import Record, Table, plain_name

NAMES: dict[str, list[str]] = tomllib.loads(Path(__file__).with_name("names.toml").read_text())
ITEM_COLUMNS = (*NAMES["file"], "id")
SPLIT_NAME = re.compile(r"(?i)(train|test|dev|val|restval|eval)(ing|id|idate|idation)?([\d_-].*)?")
SAMPLE = 50  # rows that are looked at

_KNOWN = {name for kind, names in NAMES.items() if kind != "likely_split" for name in names}
_VATEX = {"encap": "en", "chcap": "zh"}
_VALUE = re.compile(r"[-+]?\d[\d.,:/ -]*$|\S+\s.*\w{3}[.!]$|.*[。！]$", re.DOTALL)
_LONG = re.compile(r"(\S+\s+){5}")  # a sentence without its full stop, or a long name


def is_known(name: str) -> bool:
    return _stem(name) in _KNOWN


def _stem(name: str) -> str:
    """`caption` for `Captions` and for `caption_2`."""
    return re.sub(rf"^({'|'.join(NAMES['text'])})(s|\d+)$", r"\1", plain_name(name))


def language_in(name: str) -> tuple[str, str | None]:
    """A name's stem and its language: `caption` and `de` for `caption_de` or `Caption (German)`."""
    name, plain = name.strip(), plain_name(name)
    # By itself, `id` is an identifier and `no` a row's number far more often than a language.
    if plain not in ("id", "no") and (lang := _VATEX.get(plain) or find_language(name)):
        return "", lang
    for gap in () if is_known(name) else re.finditer(r"[\s_.:(\[@-]+", name):
        before, after = name[: gap.start()], name[gap.end() :].rstrip(")]")
        for rest, word in ((before, after), (after, before)):
            # In `made_in` or `no_text` it is an English word.
            if word.lower() not in ("in", "to", "no") and (lang := find_language(word)):
                return _stem(rest), lang
    return _stem(name), None


def with_header(table: Table, expected: Collection[str]) -> Table:
    """That is its first row of full width, unless the names in another say more, or it is data.

    `expected` are the names that the caller will look for. Some record must not be blank.
    """
    filled = islice((i for i, record in enumerate(table.records) if not record.is_blank), SAMPLE)
    rows = {i: [cell.strip()[:300] for cell in table.records[i].cells] for i in filled}
    counts = {i: sum(map(bool, cells)) for i, cells in rows.items()}
    least = min(median_low(counts.values()), 2)  # a title fills one cell
    known = {i: known_names(cells, expected) for i, cells in rows.items() if counts[i] >= least}
    width = median_low(map(_extent, rows.values()))
    full = next((i for i in known if _extent(rows[i]) >= width), min(known))
    best = max((i for i in known if i <= full), key=lambda i: (known[i], i))
    if known[best] < 2:  # one known word may be a value, so a row below needs two, and no value
        best = next((i for i in known if known[i] > 1 and not any(map(_is_value, rows[i]))), best)
    if known[best] or not _is_data(rows[best], [rows[i] for i in rows if i > best]):
        return headed_by(table, best)
    return replace(table, records=table.records[best:], above=table.records[:best])


def headed_by(table: Table, row: int) -> Table:
    """Where files were joined the header comes again, and is then a blank row."""
    header, below = table.records[row].cells, table.records[row + 1 :]
    for i, (line, cells, _) in enumerate(below):
        if cells[1:] == header[1:] and "".join(cells[:1]).lstrip("\ufeff").strip('"') == header[0]:
            below[i] = Record(line, [])
    return replace(table, header=header, records=below, above=table.records[:row])


def known_names(cells: list[str], expected: Collection[str]) -> int:
    """How much says that this row is a header: names count for that, and values against it."""
    names = [cell.strip()[:300] for cell in cells if cell.strip()]
    wanted = {plain_name(name.rpartition("!")[2]) for name in expected if not name.isdecimal()}
    known = sum(map(is_known, names))
    if asked := sum(plain_name(name) in wanted - {""} for name in names):
        return 1 + asked + known
    # A weight's unit or a state is a language's code too, so those count only among other names.
    if 1 < len(names) == _extent(cells) and all(is_known(n) or language_in(n)[1] for n in names):
        return len(names)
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
    return max(number for number, cell in enumerate(cells, 1) if cell.strip())
