"""Any file or folder of text, as a `Table`. Each format has its one line here."""

import re
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from ..errors import UserError
from .delimited import SEPARATORS, read_lines
from .folders import read_sidecars, sidecars_in, split_of, visible_files
from .ids import is_media
from .json_formats import read_json, read_objects
from .parquet import read_parquet
from .table import Table, table_of
from .text_file import BOM, is_json, read_text, suffix_of
from .tmx import read_tmx
from .workbook import read_workbook

_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".doc", ".docx", ".rtf", ".pdf", ".arrow")
_METADATA = ("metadata.parquet", "metadata.csv", "metadata.jsonl")  # of a Hugging Face image folder


def read_table(path: Path, encoding: str = "utf-8", expected: Collection[str] = ()) -> Table:
    """`expected` are names of columns that will be looked for. They help to find the header."""
    if path.is_dir():
        return _read_folder(path, encoding, expected)
    if not path.is_file():
        raise UserError(f"{path} is missing.")
    if (suffix := suffix_of(path)) in _UNREAD:
        raise UserError(f"{path}: {suffix} files are not read. Save it as .xlsx, CSV or text.")
    if suffix in (".tar", ".tgz", ".zip"):
        raise UserError(f"{path} is an archive. Unpack it, and give the folder.")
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
    if suffix in (".xml", ".html", ".htm") or _is_document(text.removeprefix(BOM).strip()):
        raise UserError(f"{path} is XML or HTML. Export its text, or name it .tmx if it is TMX.")
    return read_lines(path, text, expected)


def _is_document(text: str) -> bool:
    """It says so, or one element holds all the rest. Lines may each be a piece of HTML."""
    root = re.match(r"<([\w:]+)[^<>]*>\s*<", text)
    closes_at_end = root and text.endswith(end := f"</{root[1]}>") and text.count(end) == 1
    return bool(re.match(r"(?i)<(\?xml|!doctype|html)", text) or closes_at_end)


def _read_folder(folder: Path, encoding: str, expected: Collection[str]) -> Table:
    names = [path.relative_to(folder) for path in visible_files(folder)]
    texts, beside = sidecars_in(names)
    metadata = {name.parent: name for kind in _METADATA for name in names if name.name == kind}
    objects = [name for name in names if name.suffix.lower() == ".json"]
    if not beside:
        if Path() in metadata:
            return read_table(folder / metadata[Path()], encoding, expected)
        if metadata:
            parts = (_in_folder(folder, name, encoding, expected) for name in metadata.values())
            return table_of(folder, "a table in each folder", chain.from_iterable(parts))
        if shards := [folder / name for name in names if name.suffix == ".parquet"]:
            return read_parquet(folder, shards)
        pictures = sum(is_media(name.name) for name in names)
        if len(objects) > max(len(texts), pictures / 2):
            return read_objects(folder, objects, encoding)
        if pictures:
            from .metadata import read_library  # it loads Exiv2

            if library := read_library(folder):
                return library
    if not texts:
        raise UserError(
            f"{folder} has no file named for its language, such as train.en or de.txt, no text "
            "file for each picture, and no picture with a description. Name one file of captions, "
            "or unpack any archives first."
        )
    return read_sidecars(folder, texts, beside, encoding)


def _in_folder(
    root: Path, name: Path, encoding: str, expected: Collection[str]
) -> Iterator[dict[str, Any]]:
    """The records of `train/metadata.csv`, with their split and their paths from the root."""
    table = read_table(root / name, encoding, expected)
    for row in table.rows():
        record = dict(zip(table.header, row.values or row.cells, strict=False))
        file = (name.parent / str(record.get("file_name"))).as_posix()
        yield {"split": split_of(name)} | record | {"file_name": file}
