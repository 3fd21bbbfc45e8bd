"""CSV, TSV, and their cousins with `;` or `|`. Python's `csv` parses them all."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..errors import UserError
from .cells import is_file, is_prose, is_words, mostly
from .header import SAMPLE, Start, find_header
from .ids import MEDIA_SUFFIX
from .names import is_known
from .table import Dialect, Record, Table
from .text_file import BOM, TABLE_SUFFIXES, line_end, suffix_of

SEPARATORS = "\t|;,"  # the rarest in prose first


class Trial(NamedTuple):
    """A file's first rows, cut at one separator."""

    separator: str
    start: Start
    rows: list[list[str]]  # from the start on, without the blank ones

    @property
    def is_divided(self) -> bool:
        return len(self.rows[0]) > 1 and mostly(lambda row: len(row) > 1, self.rows)

    @property
    def is_even(self) -> bool:
        return len(set(map(len, self.rows))) == 1

    @property
    def starts_with_files(self) -> bool:
        return mostly(lambda row: is_file(row[0].strip()), self.rows)

    @property
    def merit(self) -> tuple[int, ...]:
        known, alike = self.start.known, max(Counter(map(len, self.rows)).values())
        return self.is_divided, self.is_even and known > 0, known, self.starts_with_files, alike

    @property
    def is_tight(self) -> bool:
        """Prose has a space after its punctuation, and the rows of a table seldom do."""
        return not mostly(lambda row: row[-1].startswith(" "), self.rows)

    @property
    def is_more_than_ids_and_captions(self) -> bool:
        """It has a header, a quoted cell of several lines, or a third column."""
        broken = self.is_even and any("\n" in cell for row in self.rows for cell in row)
        if self.start.is_header or (broken and self.separator in ",;"):
            return True
        keyed = (row for row in self.rows if self.starts_with_files or " " not in row[0].strip())
        rows = [row for row in keyed if "".join(row[2:]).strip()]
        # With a space after each separator, the id's too, only their even number gives it away.
        spaced = self.is_even and len(rows) > 1 and mostly(lambda row: row[1][:1] == " ", rows)
        tight = mostly(lambda row: re.match("[!-~]|$", row[-1]) or not is_words(row[1]), rows)
        return 2 * len(rows) > len(self.rows) and (self.separator == "\t" or tight or spaced)


def find_columns(path: Path, lines: list[str], expected: Collection[str]) -> Trial | None:
    """The best way to cut the lines into several columns. None if they are not so divided."""
    first = next(filter(str.strip, lines), "")

    def trials() -> Iterator[Trial]:
        for separator in SEPARATORS:
            records = list(islice(_parse(lines[: 100 * SAMPLE], separator, False), 4 * SAMPLE))
            if not all(record.is_blank for record in records):
                start = find_header(records, expected)
                rows = [record.cells for record in records[start.row :] if not record.is_blank]
                yield Trial(separator, start, rows)

    def is_table(trial: Trial) -> bool:
        if len(trial.rows[0]) > 1 and trial.start.known > 1:
            return True
        if not trial.is_divided or (is_known(first) and not trial.is_tight):
            return False
        if trial.separator == "\t" or suffix_of(path) == ".csv" or trial.starts_with_files:
            return True
        # In other files a line may be a sentence, so there must be a column of single words.
        columns = zip(*(row for row in trial.rows if len(row) > 1), strict=False)
        has_keys = any(re.fullmatch("[!-~]*", "".join(cells)) for cells in columns)
        return has_keys and trial.is_tight and (trial.start.known > 0 or len(trial.rows) > 1)

    return max(filter(is_table, trials()), key=lambda trial: trial.merit, default=None)


def read_columns(
    path: Path, text: str, lines: list[str], separator: str | None, expected: Collection[str]
) -> Table | None:
    """Without a separator it is one column, and a table only if a name stands above the lines."""
    if separator:
        kind, records = f"a table, separated by {separator!r}", _records(path, lines, separator)
        row, is_header, _ = find_header(records, expected)
    elif line := _line_of_name(path, lines, expected):
        kind, separator = "a table of one column", "," if suffix_of(path) == ".csv" else "\t"
        records = [Record(r.line, ["\t".join(r.cells)]) for r in _records(path, lines, "\t")]
        row, is_header = sum(r.line <= line for r in records) - 1, True  # a title may span lines
    else:
        return None
    header, below = records[row].cells if is_header else [], records[row + is_header :]
    dialect = Dialect(separator, line_end(text), text.startswith(BOM))
    return Table(path, kind, header, below, records[:row], dialect=dialect, lines=lines)


def _line_of_name(path: Path, lines: list[str], expected: Collection[str]) -> int | None:
    cells = (Record(number, [unquote(line).strip()]) for number, line in enumerate(lines, 1))
    first, *below = islice((record for record in cells if not record.is_blank), 6)
    if suffix_of(path) not in TABLE_SUFFIXES:  # in plain text, a title is a sentence
        below = []
    named = (record.line for record in [first, *below[:4]] if find_header([record], expected).known)
    above_prose = len(below) > 1 and all(is_prose(record.cells[0]) for record in below)
    is_word = re.fullmatch(r"[A-Za-z_]+", first.cells[0])
    return next(named, first.line if is_word and above_prose else None)


def unquote(cell: str) -> str:
    quoted = re.fullmatch(r'\s*"((?:[^"]|"")*)"\s*', cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _records(path: Path, lines: list[str], separator: str) -> list[Record]:
    try:
        return list(_parse(lines, separator, strict=True))
    except csv.Error as error:
        if separator not in "\t|":
            raise UserError(
                f'{path}, line {error}: a stray quote. Put the cell in "quotes", '
                "and double the quotes inside it."
            ) from error
    # These are often written without quoting, and then a quote is a part of the text.
    cut = (line.rstrip("\r").split(separator) for line in lines)
    return [Record(number, [*map(unquote, cells)]) for number, cells in enumerate(cut, 1)]


def _parse(lines: list[str], separator: str, strict: bool) -> Iterator[Record]:
    """An error's message is its line."""
    csv.field_size_limit(2**31 - 1)
    # `csv` would end a row at a CR within a line. A table copied from a chat has fences around it.
    ended = (re.sub(r"\r(?!\r*$)|^```\w*(?=\r?$)", " ", line) + "\n" for line in lines)
    spaced = strict and any(f'{separator} "' in line for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=spaced, strict=strict)
    first = 0
    try:
        for cells in reader:
            spanned = lines[first : reader.line_num]
            if strict and len(spanned) > 1 and _each_is_a_row(spanned, separator, len(cells)):
                raise csv.Error
            yield Record(first + 1, cells)
            first = reader.line_num
    except csv.Error as error:
        if strict:
            raise csv.Error(first + 1) from error


def _each_is_a_row(lines: list[str], separator: str, width: int) -> bool:
    """Whether two stray quotes joined these lines, rather than a line break within a cell."""
    lines = [line for line in lines if line.strip()]
    name_a_file = {bool(re.search(MEDIA_SUFFIX, line)) for line in lines}
    # A space follows a sentence's own commas. They count only if the row's first has one too.
    spaced = separator not in ",;" or lines[0].partition(separator)[2].startswith(" ")
    bare = re.escape(separator) + ("" if spaced else r"(?! |\r?$)")
    full = all(len(re.findall(bare, line)) >= width - 1 for line in lines)
    return width > 1 and full and len(name_a_file) == 1
