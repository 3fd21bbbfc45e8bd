"""A file's bytes as text, and that text's lines."""

import gzip
import io
import re
import zlib
from pathlib import Path

from ..errors import UserError

MAX_BYTES = 2_000_000_000  # COCO's largest caption file has 150 million
MAX_LINE = 100_000  # characters in a line of text
MAX_ROW = 10_000_000  # and in a table's, where a shop may embed a picture. JSON is often one line
BOM = "\ufeff"
TABLE_SUFFIXES = (".csv", ".tsv")


def suffix_of(path: Path) -> str:
    """`.csv` for both `a.CSV` and `a.csv.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_json(path: Path, text: str) -> bool:
    opening = re.match(r'\ufeff?\s*(\{\s*"|\[\s*[{"])', text)
    return suffix_of(path) in (".json", ".jsonl") or bool(opening)


def require_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(f"{path} is over {MAX_BYTES:,} bytes. Use a part of it.")


def open_bytes(path: Path) -> io.BufferedReader | gzip.GzipFile:
    """Unpacked, if it is a `.gz`."""
    require_size(path, path.stat().st_size)
    if path.suffix.lower() != ".gz":
        return path.open("rb")
    try:
        with gzip.open(path) as file:
            require_size(path, file.seek(MAX_BYTES + 1))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path} is not a whole gzip file ({error}).") from error
    return gzip.open(path)


def read_text(path: Path, encoding: str = "utf-8") -> str:
    """As it is, with any byte-order mark and its own line ends."""
    remedy = "Save it as UTF-8, or name its encoding with the `encoding` param or --encoding."
    try:
        _check_lines(path, encoding)
        with open_bytes(path) as file:
            text = file.read().decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line}: not valid {encoding}. {remedy}") from error
    except (LookupError, UnicodeError) as error:
        raise UserError(f"{path}: {error}. {remedy}") from error
    if "\0" in text:
        raise UserError(f"{path} holds NUL bytes, so it is not {encoding} text. {remedy}")
    return text


def line_end(text: str) -> str:
    """Where lines end at LF, a CR by itself is within a line, and must not shift aligned files."""
    # A spreadsheet that ends its rows at CR still breaks the lines of a quoted cell at LF.
    outside = re.sub(r'"[^"]*"', "", text) if re.search(r"\r[^\r\n]", text) else text
    if "\n" not in outside and "\r" in outside:
        return "\r"
    return "\r\n" if re.match(r"[^\n]*\r\n", text) else "\n"


def split_lines(text: str) -> list[str]:
    """A line that ended at CRLF keeps its CR. Not `splitlines`, which also breaks at U+2028."""
    end = line_end(text)[-1]
    return text.removeprefix(BOM).removesuffix(end).split(end)


def _check_lines(path: Path, encoding: str) -> None:
    """One by one, so that a huge line is refused before it is in memory."""
    most = MAX_ROW if suffix_of(path) in TABLE_SUFFIXES else MAX_LINE
    with open_bytes(path) as raw, io.TextIOWrapper(raw, encoding, errors="replace") as file:
        if is_json(path, file.read(MAX_LINE)):
            return
        file.seek(0)
        for number, line in enumerate(iter(lambda: file.readline(most + 1), ""), 1):
            if len(line.removesuffix("\n")) > most:
                fault = f"line {number}: over {most:,} characters"
                raise UserError(f"{path}, {fault}. Put one sentence on each line.")
