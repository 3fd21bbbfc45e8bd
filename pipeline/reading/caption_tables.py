"""Tables with a header: CSV, TSV, and their cousins with `;` or `|`."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

from ..errors import UserError, some_of
from .columns import Columns, find_columns
from .ids import MEDIA_SUFFIX
from .rows import Captions, Row, clean

SEPARATORS = "\t,;|"
TABLE_SUFFIXES = (".csv", ".tsv")
HEADER_SEARCH = 20  # lines in which a header may follow a title


class Record(NamedTuple):
    line: int  # where it starts
    text: str
    cells: list[str]


def read_table(path: Path, lines: list[str]) -> Captions | None:
    """None if the file has no header that names a caption column."""
    found = _find_header(path, lines)
    if found is None:
        return None
    start, separator, header, columns = found
    rows, empty = [], []
    skipped = [f"line {i}: above the header" for i, s in enumerate(lines[:start], 1) if s.strip()]
    records = _records(path, lines, start + 1, separator, len(header))
    for position, record in enumerate(records, 1):
        if not "".join(record.cells).strip():
            empty.append(record.line)
            continue
        if record.cells == header:
            skipped.append(f"line {record.line}: the header again")
            continue
        cells = _fit(path, record, len(header), columns, separator)
        item = None if columns.item is None else cells[columns.item].strip()
        if item == "":
            raise UserError(f"{path}, line {record.line}: the id is empty. Fill it in.")
        split = None if columns.split is None else cells[columns.split].strip()
        number = position if item is None else None
        rows += [Row(clean(cells[i]), item, number, lang, split) for i, lang in columns.texts]
    skipped += [f"{len(empty):,} empty rows: line {some_of(empty)}"] if empty else []
    return Captions(f"a table, separated by {separator!r}", rows, skipped, columns.describe(header))


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str], Columns] | None:
    found = []
    is_table = path.suffix.lower() in TABLE_SUFFIXES
    first = next(i for i, line in enumerate(lines) if line.strip())
    for start, line in enumerate(lines[first : first + HEADER_SEARCH], first):
        for separator in SEPARATORS:
            header = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            columns = find_columns(tuple(header))
            if columns is None:
                continue
            known = len(columns.texts) + (columns.item is not None)
            alone = len(header) == 1
            # A plain sentence may hold `, text,` too, so there one known name is too little.
            if is_table or known > 1 or (start == first and (alone or separator == "\t")):
                found.append((known, (start, "\t" if alone else separator, header, columns)))
    # The best, not the first: a title such as `Captions` reads as a header of one column.
    return max(found, key=lambda candidate: candidate[0])[1] if found else None


def _records(path: Path, lines: list[str], start: int, separator: str, width: int) -> list[Record]:
    reader = csv.reader(
        (line + "\n" for line in lines[start:]),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    records, first = [], start
    try:
        for cells in reader:
            spanned = lines[first : start + reader.line_num]
            if len(spanned) > 1 and _each_is_a_row(spanned, separator, width):
                raise csv.Error("the quoted text runs on into the next rows")
            records.append(Record(first + 1, "\n".join(spanned), cells))
            first += len(spanned)
    except csv.Error as error:
        if separator not in "\t|":
            raise UserError(
                f'{path}, line {first + 1}: a stray quote ({error}). Put the cell in "quotes", '
                "and double the quotes inside it."
            ) from error
        # These are often written without quoting, and then a quote is part of the caption.
        return [
            Record(number, line, [unquote(cell) for cell in line.split(separator)])
            for number, line in enumerate(lines[start:], start + 1)
        ]
    return records


def _each_is_a_row(lines: list[str], separator: str, width: int) -> bool:
    """Whether two stray quotes joined these lines, rather than a line break within a cell."""
    lines = [line for line in lines if line.strip()]
    name_a_file = {bool(re.search(MEDIA_SUFFIX, line)) for line in lines}
    full = all(line.count(separator) >= width - 1 for line in lines)
    return width > 1 and full and len(name_a_file) == 1


def unquote(cell: str) -> str:
    quoted = re.fullmatch(r'\s*"((?:[^"]|"")*)"\s*', cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _fit(path: Path, record: Record, width: int, columns: Columns, separator: str) -> list[str]:
    """The record's cells, as many as the header has."""
    cells = record.cells
    if len(cells) >= width and not "".join(cells[width:]).strip():
        return cells[:width]
    if len(cells) > width and [index for index, _ in columns.texts] == [width - 1]:
        # Only the last cell is free text, so the extra separators belong to it.
        *before, text = record.text.split(separator, width - 1)
        if '"' not in "".join(before) and not text.lstrip().startswith('"'):
            return [*before, text]
    raise UserError(
        f"{path}, line {record.line}: {len(cells)} cells, but the header has {width}. Separate "
        f"the cells by {separator!r}, and keep that character out of unquoted text."
    )
