"""Text in lines: a table with separators, which Python's `csv` parses, or a caption a line."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..errors import UserError, warn
from .cells import is_file, is_prose, is_words, mostly
from .header import SAMPLE, headed_by, is_known, known_names, with_header
from .ids import MEDIA_SUFFIX
from .table import Dialect, Record, Roles, Table
from .text_file import BOM, TABLE_SUFFIXES, line_end, split_lines, suffix_of

SEPARATORS = "\t|;,"  # the rarest in prose first
MOST_TITLE_LINES = 20
# A name with punctuation counts only before a separator: a sentence may mention a file.
_FILE_NAME = rf'[^\t,;|"]+?{MEDIA_SUFFIX}|[^\t]+?{MEDIA_SUFFIX}(?="? *[\t,;|])'
# In order: Flickr's `1.jpg#0` and `1.jpg#enc2zh#0`; a file name; any one word before a tab.
_KEYS = (
    r'(?P<item>[^\s#"]+)(?:#[a-z]\w*)?#(?P<number>\d+)',
    rf"(?P<item>{_FILE_NAME})",
    r'(?P<item>[!#-~]+?)(?="?\t)',
)
_KEYED = [re.compile(rf'\s*"?{key}"?(?:(?P<gap> *[\t,;|]|\s)(?P<text>.*))?') for key in _KEYS]


def read_lines(path: Path, text: str, expected: Collection[str]) -> Table:
    lines = split_lines(text)
    separator, has_columns = _find_separator(path, lines, expected)
    if not has_columns and (keyed := _read_keyed(path, lines)):
        return keyed
    if separator:
        table = with_header(_parse(path, lines, separator), expected)
    elif not (table := _one_column(path, lines, expected)).header:
        return table
    separator = separator or ("," if suffix_of(path) == ".csv" else "\t")
    return replace(table, dialect=Dialect(separator, line_end(text), text.startswith(BOM)))


def _find_separator(path: Path, lines: list[str], expected: Collection[str]) -> tuple[str, bool]:
    """The best, if any makes a table. And whether that is more than an id and a caption a line."""
    best: tuple[tuple[int, ...], str, bool] = (), "", False
    under_one_name = is_known(next(filter(str.strip, lines), ""))
    for separator in SEPARATORS:
        sample = _parse(path, lines[: 100 * SAMPLE], separator, strict=False)
        if all(record.is_blank for record in sample.records):
            continue
        table = with_header(replace(sample, records=sample.records[: 4 * SAMPLE]), expected)
        rows = [r.cells for r in sample.records[len(table.above) : 4 * SAMPLE] if not r.is_blank]
        known, divided = known_names(table.header, expected), mostly(lambda row: row[1:], rows)
        files = mostly(lambda row: is_file(row[0].strip()), rows)
        # Prose has a space after its punctuation, and the rows of a table seldom do.
        tight = not mostly(lambda row: row[-1].startswith(" "), rows)
        # Where a line may be a sentence, a table must have a column of single words.
        columns = zip(*(row for row in rows if len(row) > 1), strict=False)
        keys = any(re.fullmatch("[!-~]*", "".join(cells)) for cells in columns)
        is_table = separator == "\t" or suffix_of(path) == ".csv" or files
        is_table |= keys and tight and (known > 0 or len(rows) > 1)
        fits = known > 1 or (divided and is_table and (tight or not under_one_name))
        alike = max(Counter(map(len, rows)).values())
        merit = divided, alike == len(rows) and known > 0, known, files, alike
        if fits and len(rows[0]) > 1 and merit > best[0]:
            best = merit, separator, bool(table.header) or _has_more_than_captions(rows, separator)
    return best[1:]


def _has_more_than_captions(rows: list[list[str]], separator: str) -> bool:
    """Whether rows without a header have a quoted cell of several lines, or a third column."""
    even = len(set(map(len, rows))) == 1
    if even and separator in ",;" and any("\n" in cell for row in rows for cell in row):
        return True
    wide = [row for row in rows if "".join(row[2:]).strip()]
    # With a space after each separator, the id's too, only their even number gives it away.
    spaced = even and len(wide) > 1 and mostly(lambda row: row[1][:1] == " ", wide)
    tight = mostly(lambda row: re.match("[!-~]|$", row[-1]) or not is_words(row[1]), wide)
    return 2 * len(wide) > len(rows) and (separator == "\t" or tight or spaced)


def _read_keyed(path: Path, lines: list[str]) -> Table | None:
    """None unless most lines are an id followed by text."""
    filled = [(n, line) for n, line in enumerate(lines, 1) if line.strip(SEPARATORS + ' "\r')]
    for pattern in _KEYED:
        if mostly(lambda m: m and m["text"], [pattern.fullmatch(x) for _, x in filled[:200]]):
            break
    else:
        return None
    records: list[Record] = []
    above = []
    for n, line in filled:
        if match := pattern.fullmatch(line):
            text = _unquote((match["text"] or "").rstrip(f"\r {match['gap']}"))
            records.append(Record(n, [match["item"], text, match.groupdict().get("number", "")]))
        elif records or n > MOST_TITLE_LINES:
            raise UserError(
                f"{path}, line {n}: the other lines start with an id, and this one does not. "
                "Add the id, or join the line to the one above."
            )
        else:
            above.append(Record(n, [line]))
            if line.rstrip().endswith(tuple(".!。！")):  # as a caption that has lost its id would
                warn(f"{path}, line {n} has no id, and is passed over as a title.")
    roles = Roles([(1, None)], ids=[0], number=2)
    return Table(path, "an id and a caption a line", [], records, above, roles)


def _one_column(path: Path, lines: list[str], expected: Collection[str]) -> Table:
    """Its header is a known name, or one word above sentences. In plain text, a title is text."""
    is_table = suffix_of(path) in TABLE_SUFFIXES
    records = [Record(number, [line]) for number, line in enumerate(lines, 1)]
    if is_table or known_names([next(filter(str.strip, lines))], expected):
        records = [Record(r.line, ["\t".join(r.cells)]) for r in _parse(path, lines, "\t").records]
        filled = [i for i, record in enumerate(records) if not record.is_blank][:5]
        named = [i for i in filled if known_names(records[i].cells, expected)]
        cells = [records[i].cells[0].strip() for i in filled]
        above_prose = len(cells) > 2 and all(map(is_prose, cells[1:]))
        if named or (above_prose and re.fullmatch(r"[A-Za-z_]+", cells[0])):
            table = Table(path, "a table of one column", [], records)
            return headed_by(table, (named or filled)[0])
    return Table(path, "plain text", [], records, roles=Roles([(0, None)]))


def _unquote(cell: str) -> str:
    quoted = re.fullmatch(r'\s*"((?:[^"]|"")*)"\s*', cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _parse(path: Path, lines: list[str], separator: str, strict: bool = True) -> Table:
    """Still without a header. Unless it is `strict`, it passes over stray quotes."""
    csv.field_size_limit(2**31 - 1)
    # `csv` would end a row at a CR within a line. A table copied from a chat has fences around it.
    ended = (re.sub(r"\r(?!\r*$)|^```\w*(?=\r?$)", " ", line) + "\n" for line in lines)
    spaced = strict and any(f'{separator} "' in line for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=spaced, strict=strict)
    records, done = [], 0
    with suppress(csv.Error):
        for cells in reader:
            spanned = lines[done : reader.line_num]
            if strict and len(spanned) > 1 and _each_is_a_row(spanned, separator, len(cells)):
                break
            records.append(Record(done + 1, cells))
            done = reader.line_num
    if strict and done < len(lines):
        if separator in ",;":
            advice = 'Put the cell in "quotes", and double the quotes inside it.'
            raise UserError(f"{path}, line {done + 1}: a stray quote. {advice}")
        # The others are often written without quoting, and then a quote is a part of the text.
        cut = (line.rstrip("\r").split(separator) for line in lines)
        records = [Record(number, [*map(_unquote, cells)]) for number, cells in enumerate(cut, 1)]
    return Table(path, f"a table, separated by {separator!r}", [], records, lines=lines)


def _each_is_a_row(lines: list[str], separator: str, width: int) -> bool:
    """Whether two stray quotes joined these lines, rather than a line break within a cell."""
    lines = [line for line in lines if line.strip()]
    name_a_file = {bool(re.search(MEDIA_SUFFIX, line)) for line in lines}
    # A space follows a sentence's own commas. They count only if the row's first has one too.
    spaced = separator not in ",;" or lines[0].partition(separator)[2].startswith(" ")
    bare = re.escape(separator) + ("" if spaced else r"(?! |\r?$)")
    full = all(len(re.findall(bare, line)) >= width - 1 for line in lines)
    return width > 1 and full and len(name_a_file) == 1
