"""CSV, TSV, and their cousins with `;` or `|`."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from ..errors import UserError
from .header import SAMPLE, find_header
from .ids import MEDIA_SUFFIX
from .table import Record

SEPARATORS = "\t|;,"  # the rarest in prose first


def find_separator(lines: list[str], expected: Collection[str]) -> str:
    """The one that gives a header with known names, or else the most rows of one width."""

    def merit(separator: str) -> tuple[int, int]:
        records = list(islice(_parse(lines, separator, strict=False), SAMPLE))
        widths = Counter(len(record.cells) for record in records if not record.is_blank)
        if not widths:
            return 0, 0
        start = find_header(records, expected)
        divided = len(records[start.row].cells) > 1
        return start.known * divided, max(n * (width > 1) for width, n in widths.items())

    return max(SEPARATORS, key=merit)


def read_records(path: Path, lines: list[str], separator: str) -> list[Record]:
    records: list[Record] = []
    try:
        records.extend(_parse(lines, separator, strict=True))
    except _StrayQuote as error:
        if separator not in "\t|":
            raise UserError(
                f'{path}, line {error.args[0]}: a stray quote. Put the cell in "quotes", '
                "and double the quotes inside it."
            ) from error
        # These are often written without quoting, and then a quote is a part of the text.
        return [
            Record(number, [unquote(cell) for cell in line.removesuffix("\r").split(separator)])
            for number, line in enumerate(lines, 1)
        ]
    return records


def unquote(cell: str) -> str:
    quoted = re.fullmatch(r'\s*"((?:[^"]|"")*)"\s*', cell)
    return quoted[1].replace('""', '"') if quoted else cell


class _StrayQuote(Exception):
    """Its argument is the line."""


def _parse(lines: list[str], separator: str, strict: bool) -> Iterator[Record]:
    csv.field_size_limit(2**31 - 1)  # a stray quote is found by what it swallows
    # `csv` would end a row at a CR within a line, so NUL, which no text holds, stands in for it.
    hidden = (re.sub(r"\r(?!\r*$)", "\0", line) + "\n" for line in lines)
    spaced = any(re.match(rf'[^"]*[{separator}] +"', line) for line in lines[:SAMPLE])
    reader = csv.reader(hidden, delimiter=separator, skipinitialspace=spaced, strict=strict)
    first = 0
    try:
        for cells in reader:
            spanned = lines[first : reader.line_num]
            if strict and len(spanned) > 1 and _each_is_a_row(spanned, separator, len(cells)):
                raise _StrayQuote(first + 1)
            yield Record(first + 1, [cell.replace("\0", "\r") for cell in cells])
            first = reader.line_num
    except csv.Error as error:
        raise _StrayQuote(first + 1) from error


def _each_is_a_row(lines: list[str], separator: str, width: int) -> bool:
    """Whether two stray quotes joined these lines, rather than a line break within a cell."""
    lines = [line for line in lines if line.strip()]
    name_a_file = {bool(re.search(MEDIA_SUFFIX, line)) for line in lines}
    full = all(line.count(separator) >= width - 1 for line in lines)
    return width > 1 and full and len(name_a_file) == 1
