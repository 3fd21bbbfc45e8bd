"""The one entry point for any file of captions, and the choice of rows from it."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from ..entries import Splits
from ..errors import UserError
from ..languages import require_script
from .caption_tables import read_table
from .ids import MEDIA_SUFFIX, without_suffix
from .json_formats import read_json
from .line_formats import read_keyed, read_plain
from .rows import Captions, ItemId, Row

MAX_LINE = 100_000  # characters in a line of a text file or table; JSON is often one line
MAX_BYTES = 2_000_000_000  # COCO's largest caption file has 150 million
_FILE_NAME = re.compile(rf"\S+{MEDIA_SUFFIX}(#\S+)?")


def read_text(path: Path, encoding: str = "utf-8") -> str:
    if not path.is_file():
        raise UserError(f"{path} is {'a folder, not a file' if path.is_dir() else 'missing'}.")
    remedy = "Save it as UTF-8, or name its encoding with the `encoding` param or --encoding."
    try:
        _check_limits(path, encoding)
        text = path.read_bytes().decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line}: not valid {encoding}. {remedy}") from error
    except (LookupError, UnicodeError) as error:
        raise UserError(f"{path}: {error}. {remedy}") from error
    if "\0" in text:
        raise UserError(f"{path} holds NUL bytes, so it is not {encoding} text. {remedy}")
    if not text.strip():
        raise UserError(f"{path} is empty.")
    # Where lines end at LF, a CR by itself is within a line, and must not shift aligned files.
    return text.replace("\r\n", "\n").replace("\r", " " if "\n" in text else "\n")


def _check_limits(path: Path, encoding: str) -> None:
    """Line by line, so that a huge file is refused before it is in memory."""
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over {MAX_BYTES:,} bytes. Use a part of it.")
    with path.open(encoding=encoding, errors="replace") as file:
        if _is_json(path, file.read(MAX_LINE).removeprefix("\ufeff")):
            return
        file.seek(0)
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), 1):
            if len(line.removesuffix("\n")) > MAX_LINE:
                raise UserError(
                    f"{path}, line {number}: over {MAX_LINE:,} characters. "
                    "Put one sentence on each line."
                )


def _is_json(path: Path, text: str) -> bool:
    opening = re.match(r'\s*(\{\s*"|\[\s*[{"])', text)
    return path.suffix.lower() in (".json", ".jsonl") or bool(opening)


def read_captions(path: Path, encoding: str = "utf-8") -> Captions:
    text = read_text(path, encoding)
    if _is_json(path, text):
        captions = read_json(path, text)
    else:
        # Not splitlines(): it also breaks at U+2028, which would shift aligned files.
        lines = text.removesuffix("\n").split("\n")
        captions = read_table(path, lines) or read_keyed(path, lines) or read_plain(path, lines)
    if not any(row.text for row in captions.rows):
        raise UserError(f"{path} holds no captions.")
    return replace(captions, rows=_numbered(captions.rows))


def _numbered(rows: list[Row]) -> list[Row]:
    """Number each item's captions where the file does not, so that translations can align."""
    seen: Counter[tuple[ItemId | None, str | None]] = Counter()
    numbered = []
    for row in rows:
        numbered.append(
            replace(row, number=seen[row.item, row.lang]) if row.number is None else row
        )
        seen[row.item, row.lang] += 1
    return numbered


def in_language(captions: Captions, lang: str, path: Path) -> list[Row]:
    if captions.languages and lang not in captions.languages:
        raise UserError(f"{path} has no {lang!r} text; it has: {', '.join(captions.languages)}.")
    rows = [row for row in captions.rows if row.lang in (None, lang)]
    texts = [row.text for row in rows if row.text]
    if 2 * sum(bool(_FILE_NAME.fullmatch(text)) for text in texts) > len(texts):
        raise UserError(f"{path} holds the names of files where captions are expected.")
    require_script(texts, lang, path)
    return rows


def in_split(rows: list[Row], split: Splits, path: Path) -> list[Row]:
    if split is None:
        return rows
    wanted = [name.lower() for name in ([split] if isinstance(split, str) else split)]
    splits = sorted({str(row.split) for row in rows if row.split})
    for name in wanted:
        if name not in map(str.lower, splits):
            raise UserError(f"{path} has no split {name!r}; it has: {', '.join(splits) or 'none'}.")
    return [row for row in rows if str(row.split).lower() in wanted]


def read_items(path: Path, split: Splits, encoding: str) -> dict[ItemId, ItemId]:
    """The items in an annotation file or a list of ids: each id, and its file's name or id."""
    captions = read_captions(path, encoding)
    items: dict[ItemId, ItemId] = {}
    for row in in_split(captions.rows, split, path):
        name = row.item if captions.has_items else row.text
        if name is not None and name != "":
            short = without_suffix(name) if isinstance(name, str) else name
            # `a.jpg` and `a.png` are two items, so the second keeps its extension.
            file = row.file or name
            items[short if items.get(short, file) == file else name] = file
    return items


def read_line_ids(path: Path, files: dict[Path, list[Row]], encoding: str) -> list[Row]:
    """A list that names the item of each line of these plain files."""
    ids = read_captions(path, encoding).rows
    require_same_length(files | {path: ids})
    return ids


def require_same_length(files: dict[Path, list[Row]]) -> None:
    """Files that align by line must agree in length, blank lines at the end aside."""
    lengths = {path: max(row.number or 0 for row in rows) for path, rows in files.items()}
    filled = {
        path: max((row.number or 0 for row in rows if row.text), default=0)
        for path, rows in files.items()
    }
    if len(set(lengths.values())) > 1 and len(set(filled.values())) > 1:
        counts = ", ".join(f"{path} has {count:,} lines" for path, count in filled.items())
        raise UserError(
            f"Aligned files differ in length: {counts}. Each line must match the same line of "
            "the others; leave a line blank where it has no counterpart."
        )
