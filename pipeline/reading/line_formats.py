"""Files without a header: one sentence a line, with or without an id before it."""

import re
from pathlib import Path

from ..errors import UserError
from .caption_tables import HEADER_SEARCH, SEPARATORS, TABLE_SUFFIXES, unquote
from .columns import TEXT_COLUMNS
from .ids import MEDIA_SUFFIX
from .rows import Captions, Row, clean

# A name with punctuation counts only before a separator: a sentence may mention a file.
_FILE_NAME = rf'[^\t,;|"]+?{MEDIA_SUFFIX}|[^\t]+?{MEDIA_SUFFIX}(?="? *[\t,;|])'
# In order: Flickr's `1.jpg#0` and `1.jpg#enc2zh#0`; a file name; any one word before a tab.
_KEYED = [
    re.compile(rf'\s*"?{key}"?(?:{separator}(?P<text>.*))?')
    for key, separator in (
        (r'(?P<item>[^\s#"]+)(?:#[a-z]\w*)?#(?P<number>\d+)', r"(?: *[\t,;|]|\s)"),
        (rf"(?P<item>{_FILE_NAME})", r"(?: *[\t,;|]|\s)"),
        (r'(?P<item>[!#-~]+?)(?="?\t)', r"\t"),
    )
]


def read_keyed(path: Path, lines: list[str]) -> Captions | None:
    """None unless most lines are an id followed by text."""
    filled = [(n, line) for n, line in enumerate(lines, 1) if line.strip(SEPARATORS + ' "')]
    sample = [line for _, line in filled[:200]]
    for pattern in _KEYED:
        if 2 * sum(bool((m := pattern.fullmatch(s)) and m["text"]) for s in sample) > len(sample):
            break
    else:
        return None
    rows: list[Row] = []
    skipped, divided = [], []
    for line_number, line in filled:
        if match := pattern.fullmatch(line):
            number = match.groupdict().get("number")
            text = (match["text"] or "").strip()
            if "\t" in text:
                divided.append(line_number)
            rows.append(Row(clean(unquote(text)), match["item"], int(number) if number else None))
        elif not rows and line_number <= HEADER_SEARCH:
            skipped.append(f"line {line_number}: above the first caption")
        else:
            raise UserError(
                f"{path}, line {line_number}: the other lines start with an id, and this one "
                "does not. Add the id, or join the line to the one above."
            )
    if 2 * len(divided) > len(rows):  # a stray tab is a space, but these are more columns
        raise _needs_header(path, divided[0])
    return Captions("an id and a caption a line", rows, skipped)


def read_plain(path: Path, lines: list[str]) -> Captions:
    if path.suffix.lower() in TABLE_SUFFIXES:
        # Spreadsheets quote a cell that holds the separator, so a bare one means more columns.
        separators = SEPARATORS if path.suffix.lower() == ".csv" else "\t"
        unquoted = [re.sub(r'"[^"]*"', "_", line) for line in lines]
        lines = [unquote(line) for line in lines]
    else:
        separators, unquoted = "\t", lines
    filled = [(n, line.strip()) for n, line in enumerate(unquoted, 1) if line.strip()]
    for separator in separators:
        divided = [number for number, line in filled if separator in line]
        if 2 * len(divided) > len(filled):
            raise _needs_header(path, divided[0])
    return Captions("plain text", [Row(clean(line), number=n) for n, line in enumerate(lines, 1)])


def _needs_header(path: Path, line: int) -> UserError:
    return UserError(
        f"{path}, line {line}: there are several columns, and no header says which holds the "
        f"captions. Name it one of {', '.join(TEXT_COLUMNS)}, or by its language, such as `en`."
    )
