"""A file's bytes as text, and that text's lines."""

import gzip
import re
import zlib
from pathlib import Path

from ..errors import UserError

MAX_LINE = 100_000  # characters in a line of a text file or table; JSON is often one line
MAX_BYTES = 2_000_000_000  # COCO's largest caption file has 150 million
BOM = "\ufeff"


def suffix_of(path: Path) -> str:
    """`.csv` for both `a.CSV` and `a.csv.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def require_file(path: Path) -> None:
    if not path.is_file():
        raise UserError(f"{path} is {'a folder, not a file' if path.is_dir() else 'missing'}.")
    require_size(path, path.stat().st_size)


def require_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(f"{path} is over {MAX_BYTES:,} bytes. Use a part of it.")


def read_bytes(path: Path) -> bytes:
    require_file(path)
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    try:
        with gzip.open(path) as file:
            require_size(path, file.seek(MAX_BYTES + 1))  # before it is in memory
            file.seek(0)
            return file.read()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path} is not a whole gzip file ({error}).") from error


def read_text(path: Path, encoding: str = "utf-8") -> str:
    """As it is, with any byte-order mark and its own line ends."""
    remedy = "Save it as UTF-8, or name its encoding with the `encoding` param or --encoding."
    try:
        text = read_bytes(path).decode(encoding)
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
    found = re.search(r"\r?\n", text)
    return found[0] if found else "\r" if "\r" in text else "\n"


def split_lines(path: Path, text: str) -> list[str]:
    """A line that ended at CRLF keeps its CR. Not `splitlines`, which also breaks at U+2028."""
    end = line_end(text)[-1]
    lines = text.removeprefix(BOM).removesuffix(end).split(end)
    if not any(map(str.strip, lines)):
        raise UserError(f"{path} is empty.")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE:
            raise UserError(
                f"{path}, line {number}: over {MAX_LINE:,} characters. "
                "Put one sentence on each line."
            )
    return lines
