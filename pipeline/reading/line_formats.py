"""Files without a header: one sentence a line, with or without an id before it."""

import re
from pathlib import Path

from ..errors import UserError, warn
from .delimited import SEPARATORS, unquote
from .ids import MEDIA_SUFFIX
from .table import Record, Roles, Table
from .text_file import TABLE_SUFFIXES, suffix_of

MOST_TITLE_LINES = 20
# A name with punctuation counts only before a separator: a sentence may mention a file.
_FILE_NAME = rf'[^\t,;|"]+?{MEDIA_SUFFIX}|[^\t]+?{MEDIA_SUFFIX}(?="? *[\t,;|])'
# In order: Flickr's `1.jpg#0` and `1.jpg#enc2zh#0`; a file name; any one word before a tab.
_KEYED = [
    re.compile(rf'\s*"?{key}"?(?:(?P<separator>{separator})(?P<text>.*))?')
    for key, separator in (
        (r'(?P<item>[^\s#"]+)(?:#[a-z]\w*)?#(?P<number>\d+)', r" *[\t,;|]|\s"),
        (rf"(?P<item>{_FILE_NAME})", r" *[\t,;|]|\s"),
        (r'(?P<item>[!#-~]+?)(?="?\t)', r"\t"),
    )
]


def read_keyed(path: Path, lines: list[str]) -> Table | None:
    """None unless most lines are an id followed by text."""
    filled = [(n, line) for n, line in enumerate(lines, 1) if line.strip(SEPARATORS + ' "\r')]
    sample = [line for _, line in filled[:200]]
    for pattern in _KEYED:
        if 2 * sum(bool((m := pattern.fullmatch(x)) and m["text"]) for x in sample) > len(sample):
            break
    else:
        return None
    records: list[Record] = []
    above = []
    for line_number, line in filled:
        if match := pattern.fullmatch(line):
            text = (match["text"] or "").rstrip(f"\r {match['separator']}")
            number = match.groupdict().get("number")
            records.append(Record(line_number, [match["item"], unquote(text), number or ""]))
        elif not records and line_number <= MOST_TITLE_LINES:
            above.append(Record(line_number, [line]))
            if line.rstrip().endswith(tuple(".!。！")):  # as a caption that has lost its id would
                warn(f"{path}, line {line_number} has no id, and is passed over as a title.")
        else:
            raise UserError(
                f"{path}, line {line_number}: the other lines start with an id, and this one "
                "does not. Add the id, or join the line to the one above."
            )
    roles = Roles([(1, None)], ids=[0], number=2)
    return Table(path, "an id and a caption a line", [], records, above, roles)


def read_plain(path: Path, lines: list[str]) -> Table:
    if suffix_of(path) in TABLE_SUFFIXES:
        lines = [unquote(line) for line in lines]
    records = [Record(number, [line]) for number, line in enumerate(lines, 1)]
    return Table(path, "plain text", [], records, roles=Roles([(0, None)]))
