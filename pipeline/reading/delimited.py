"""CSV, TSV, and their cousins with `;` or `|`."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..errors import UserError
from .cells import is_file, is_prose, mostly
from .header import SAMPLE, Start, find_header
from .ids import MEDIA_SUFFIX
from .names import is_known
from .table import Dialect, Record, Table
from .text_file import BOM, TABLE_SUFFIXES, line_end, suffix_of

SEPARATORS = "\t|;,"  # the rarest in prose first
# `csv` would end a row at a break within a line. No text holds NUL, so that stands in for it.
_INNER_BREAK, _HIDDEN = re.compile(r"\n|\r(?!\r*$)"), {"\r": "\0r", "\n": "\0n"}


class Trial(NamedTuple):
    """A file's first rows, cut at one separator."""

    separator: str
    start: Start
    rows: list[list[str]]  # from the start on, without the blank ones

    @property
    def is_divided(self) -> bool:
        return len(self.rows[0]) > 1 and 2 * sum(len(row) > 1 for row in self.rows) > len(self.rows)

    @property
    def alike(self) -> int:
        """How many rows have the commonest number of cells."""
        return max(Counter(map(len, self.rows)).values())

    @property
    def has_line_breaks(self) -> bool:
        """Within cells, as only a spreadsheet's export has. With tabs, a quote may be text."""
        broken = any("\n" in cell for row in self.rows for cell in row)
        return broken and self.separator in ",;" and self.alike == len(self.rows)

    @property
    def is_tight(self) -> bool:
        """Prose has a space after its punctuation, and the rows of a table seldom do."""
        return not mostly(lambda cell: cell.startswith(" "), [row[-1] for row in self.rows])


def find_columns(path: Path, lines: list[str], expected: Collection[str]) -> Trial | None:
    """The best way to cut the lines into several columns. None if they are not so divided."""
    first = next((line for line in lines if line.strip()), "")
    trials = []
    for separator in SEPARATORS:
        records = list(islice(_parse(lines, separator, strict=False), 4 * SAMPLE))
        if not all(record.is_blank for record in records):
            start = find_header(records, expected)
            rows = [record.cells for record in records[start.row :] if not record.is_blank]
            trials.append(Trial(separator, start, rows))

    def is_table(trial: Trial) -> bool:
        if len(trial.rows[0]) > 1 and trial.start.known > 1:
            return True
        if not trial.is_divided or (is_known(first) and not trial.is_tight):
            return False
        starts = [row[0].strip() for row in trial.rows]
        if trial.separator == "\t" or suffix_of(path) == ".csv" or mostly(is_file, starts):
            return True
        # In other files a line may be a sentence, so there must be a column of single words.
        columns = zip(*(row for row in trial.rows if len(row) > 1), strict=False)
        has_keys = any(all(re.fullmatch(r"[!-~]*", cell) for cell in cells) for cells in columns)
        return has_keys and trial.is_tight and (trial.start.known > 0 or len(trial.rows) > 1)

    tables = filter(is_table, trials)
    return max(tables, key=lambda t: (t.is_divided, t.start.known, t.alike), default=None)


def read_columns(
    path: Path, text: str, lines: list[str], separator: str, expected: Collection[str]
) -> Table:
    records = _records(path, lines, separator)
    row, is_header, _ = find_header(records, expected)
    return Table(
        path,
        f"a table, separated by {separator!r}",
        records[row].cells if is_header else [],
        records[row + is_header :],
        records[:row],
        dialect=Dialect(separator, line_end(text), text.startswith(BOM)),
        lines=lines,
    )


def read_one_column(
    path: Path, text: str, lines: list[str], expected: Collection[str]
) -> Table | None:
    """None unless a name stands above the lines."""
    cells = ((i, unquote(line).strip()) for i, line in enumerate(lines))
    first = list(islice(((i, cell) for i, cell in cells if cell), SAMPLE))
    is_table = suffix_of(path) in TABLE_SUFFIXES
    named = (
        i
        for i, cell in first[: 5 if is_table else 1]  # in plain text, a title is a sentence
        if find_header([Record(i, [cell])], expected).known
    )
    row = next(named, None)
    if row is None and is_table and re.fullmatch(r"[A-Za-z_]+", first[0][1]):
        row = first[0][0] if len(first) > 2 and all(is_prose(s) for _, s in first[1:6]) else None
    if row is None:
        return None
    records = [
        Record(record.line, ["\t".join(record.cells)]) for record in _records(path, lines, "\t")
    ]
    row = sum(record.line <= row + 1 for record in records) - 1  # a title may span lines
    separator = "," if suffix_of(path) == ".csv" else "\t"
    dialect = Dialect(separator, line_end(text), text.startswith(BOM))
    header, below, above = records[row].cells, records[row + 1 :], records[:row]
    return Table(path, "a table of one column", header, below, above, dialect=dialect, lines=lines)


def unquote(cell: str) -> str:
    quoted = re.fullmatch(r'\s*"((?:[^"]|"")*)"\s*', cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _records(path: Path, lines: list[str], separator: str) -> list[Record]:
    try:
        return list(_parse(lines, separator, strict=True))
    except _StrayQuote as error:
        if separator not in "\t|":
            raise UserError(
                f'{path}, line {error.args[0]}: a stray quote. Put the cell in "quotes", '
                "and double the quotes inside it."
            ) from error
    # These are often written without quoting, and then a quote is a part of the text.
    return [
        Record(number, [unquote(cell) for cell in line.rstrip("\r").split(separator)])
        for number, line in enumerate(lines, 1)
    ]


class _StrayQuote(Exception):
    """Its argument is the line."""


def _parse(lines: list[str], separator: str, strict: bool) -> Iterator[Record]:
    csv.field_size_limit(2**31 - 1)
    looked_at = lines if strict else lines[: 100 * SAMPLE]
    hidden = (_INNER_BREAK.sub(lambda found: _HIDDEN[found[0]], line) + "\n" for line in looked_at)
    spaced = any(f'{separator} "' in line for line in looked_at)
    reader = csv.reader(
        hidden, delimiter=separator, skipinitialspace=spaced and strict, strict=strict
    )
    first = 0
    try:
        for cells in reader:
            spanned = lines[first : reader.line_num]
            if strict and len(spanned) > 1 and _each_is_a_row(spanned, separator, len(cells)):
                raise _StrayQuote(first + 1)
            yield Record(first + 1, [x.replace("\0r", "\r").replace("\0n", "\n") for x in cells])
            first = reader.line_num
    except csv.Error as error:
        raise _StrayQuote(first + 1) from error


def _each_is_a_row(lines: list[str], separator: str, width: int) -> bool:
    """Whether two stray quotes joined these lines, rather than a line break within a cell."""
    lines = [line for line in lines if line.strip()]
    name_a_file = {bool(re.search(MEDIA_SUFFIX, line)) for line in lines}
    # A space follows a sentence's own commas. They count only if the row's first has one too.
    spaced = separator not in ",;" or lines[0].partition(separator)[2].startswith(" ")
    bare = re.escape(separator) + ("" if spaced else r"(?! |\r?$)")
    full = all(len(re.findall(bare, line)) >= width - 1 for line in lines)
    return width > 1 and full and len(name_a_file) == 1
