"""Any file or folder of text, as a `Table`. Each format has its one line here."""

import re
from collections.abc import Collection
from pathlib import Path

from ..errors import UserError
from .delimited import SEPARATORS, find_columns, read_columns, read_one_column
from .folders import read_sidecars, visible_files
from .json_formats import read_json
from .line_formats import read_keyed, read_plain
from .parquet import read_parquet
from .table import Table
from .text_file import BOM, is_json, read_text, split_lines, suffix_of
from .tmx import read_tmx
from .workbook import read_workbook

_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".doc", ".docx", ".rtf", ".pdf", ".zip", ".arrow")
_METADATA = ("metadata.jsonl", "metadata.csv", "metadata.parquet")  # of a Hugging Face image folder
_DOCUMENT = re.compile(r"<(\?xml|!doctype|html)", re.IGNORECASE)


def read_table(path: Path, encoding: str = "utf-8", expected: Collection[str] = ()) -> Table:
    """`expected` are names of columns that will be looked for. They help to find the header."""
    if path.is_dir():
        return _read_folder(path, encoding, expected)
    if not path.exists():
        raise UserError(f"{path} is missing.")
    if (suffix := suffix_of(path)) in _UNREAD:
        raise UserError(f"{path}: {suffix} files are not read. Save it as .xlsx, CSV or text.")
    if suffix in (".xlsx", ".xlsm"):
        return read_workbook(path, expected)
    if suffix == ".parquet":
        return read_parquet(path, [path])
    if suffix == ".tmx":
        return read_tmx(path)
    text = read_text(path, encoding)
    if not re.search(rf'[^\s{BOM}{SEPARATORS}"]', text):
        raise UserError(f"{path} is empty.")
    if is_json(path, text):
        return read_json(path, text, expected)
    if "<tmx" in text[:2_000]:
        return read_tmx(path)
    if suffix in (".xml", ".html", ".htm") or _is_document(text.removeprefix(BOM).strip()):
        raise UserError(f"{path} is XML or HTML. Export its text as a table, JSON or plain lines.")
    return _read_lines(path, text, expected)


def _is_document(text: str) -> bool:
    """It says so, or one element holds all the rest. Lines may each be a piece of HTML."""
    root = re.match(r"<([\w:]+)[^<>]*>\s*<", text)
    closes_at_end = root and text.endswith(end := f"</{root[1]}>") and text.count(end) == 1
    return bool(_DOCUMENT.match(text) or closes_at_end)


def _read_folder(folder: Path, encoding: str, expected: Collection[str]) -> Table:
    files = list(visible_files(folder))
    if not any(file.suffix.lower() == ".txt" for file in files):
        if metadata := [folder / name for name in _METADATA if (folder / name).is_file()]:
            return read_table(metadata[0], encoding, expected)
        if shards := [file for file in files if file.suffix == ".parquet"]:
            return read_parquet(folder, shards)
    return read_sidecars(folder, encoding)


def _read_lines(path: Path, text: str, expected: Collection[str]) -> Table:
    lines = split_lines(text)
    found = find_columns(path, lines, expected)
    # A header, or a quoted cell of several lines, shows that the lines are no ids with captions.
    is_table = found and (found.start.is_header or found.has_line_breaks)
    if not is_table and (table := read_keyed(path, lines)):
        return table
    if found:
        return read_columns(path, text, lines, found.separator, expected)
    return read_one_column(path, text, lines, expected) or read_plain(path, lines)
