"""JSON: the benchmarks' annotations, stored corpora, and records in their common wrappings."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..storage import check_stamp
from .header import SPLIT_NAME, is_known, language_in
from .ids import without_suffix
from .table import Roles, Table, as_cell, plain_name, table_of
from .text_file import BOM, line_end, read_text


def read_json(path: Path, text: str, expected: Collection[str]) -> Table:
    try:
        kind, content = _parse(path, text)
        if isinstance(content, dict):
            return _benchmark(path, content) or table_of(path, kind, _records(content, expected))
        if not isinstance(content, list):
            raise ValueError("it holds a single value")
        return table_of(path, kind, _from_rows(content) if _is_list_of(content, list) else content)
    except (KeyError, RecursionError, TypeError, AttributeError, ValueError) as error:
        fault = f"an entry has no {error}" if isinstance(error, KeyError) else error
        raise UserError(
            f"{path} is not a caption file: {fault}. Give COCO, Karpathy, MSR-VTT or VATEX "
            'annotations, or records such as {"image_id": 1, "caption": "A dog."}.'
        ) from error


def read_objects(folder: Path, names: Sequence[Path], encoding: str) -> Table:
    """Each file is one record, as a museum's collection has them."""
    records = []
    for name in names:
        content = _parse(folder / name, read_text(folder / name, encoding))[1]
        if isinstance(content, dict):
            records.append({"file": name.with_suffix("").as_posix()} | content)
    if 2 * len(records) <= len(names):
        raise UserError(f"The JSON files in {folder} are not one record each. Name one of them.")
    return table_of(folder, "a JSON file for each record", records)


def _parse(path: Path, text: str, above: int | None = None) -> tuple[str, Any]:
    """`above` counts the lines above one of JSON Lines."""
    try:
        return "JSON records", json.loads(text.removeprefix(BOM))
    except RecursionError as error:
        raise UserError(f"{path} is nested too deeply to be a caption file.") from error
    except json.JSONDecodeError as error:
        if error.msg != "Extra data" or above is not None:
            place = f"line {(above or 0) + error.lineno}, column {error.colno}"
            raise UserError(f"{path}, {place}: invalid JSON ({error.msg}).") from error
    lines = enumerate(text.removeprefix(BOM).split(line_end(text)[-1]))
    return "JSON Lines", [_parse(path, line, n)[1] for n, line in lines if line.strip()]


def _records(content: dict[str, Any], expected: Collection[str]) -> list[Any]:
    """Those that an object wraps."""
    if _is_list_of(content.get("data"), list) and "columns" in content:  # pandas's `split`
        return [dict(zip(content["columns"], row, strict=True)) for row in content["data"]]
    wanted = {plain_name(name.partition(".")[0]) for name in expected}
    named = [key for key in content if is_known(key) or plain_name(key) in wanted]
    languages = len(content) < 200 and all(language_in(key)[1] for key in content)
    if languages or 3 * len(named) >= len(content):  # among many ids, one may read `image`
        if all(_is_list_of(value, str | int | float | list | None) for value in content.values()):
            return _from_columns(content)
        if all(isinstance(value, dict) and "0" in value for value in content.values()):
            rows = next(iter(content.values()))  # pandas's default
            return [{name: cells.get(row) for name, cells in content.items()} for row in rows]
    lists = {key: value for key, value in content.items() if value and _is_list_of(value, dict)}
    if lists and all(map(SPLIT_NAME.fullmatch, lists)):
        return [{"split": key} | record for key, records in lists.items() for record in records]
    if lists and (len(lists) == 1 or len(lists) < len(content)):  # {"version": 1, "data": [...]}
        return max(lists.values(), key=len)
    if languages or (named and (len(content) < 4 or len(named) > 1)):
        return [content]
    return [  # by id
        {"image_id": key} | record
        for key, value in content.items()
        for record in lists.get(key) or [value if isinstance(value, dict) else {"caption": value}]
    ]


def _from_rows(rows: list[list[Any]]) -> list[dict[str, Any]]:
    if any(is_known(str(cell)) for row in rows[:1] for cell in row):
        return [dict(zip(map(str, rows[0]), row, strict=False)) for row in rows[1:]]
    return [{str(number): cell for number, cell in enumerate(row, 1)} for row in rows]


def _from_columns(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    if len(set(map(len, columns.values()))) > 1:
        raise ValueError(f"its lists differ in length ({', '.join(columns)})")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _is_list_of(value: Any, kind: Any) -> bool:
    return isinstance(value, list) and all(isinstance(entry, kind) for entry in value)


def _benchmark(path: Path, content: dict[str, Any]) -> Table | None:
    def has(name: str, key: str) -> bool:
        return _is_list_of(content.get(name), dict) and any(key in x for x in content[name])

    if content.get("format") in ("multicap-source", "multicap-targets"):
        return _stored_corpus(path, content)
    rows: list[tuple[Any, ...]] = []  # id, caption, split, file
    if has("annotations", "image_id") and has("annotations", "caption"):
        kind = "COCO"
        files = {as_cell(x["id"]): x.get("file_name") for x in content.get("images", [])}
        for entry in content["annotations"]:
            # VizWiz marks spam, and the stock sentence for a picture too poor to describe.
            item, unused = entry["image_id"], entry.get("is_rejected") or entry.get("is_precanned")
            rows.append((item, "" if unused else entry["caption"], None, files.get(as_cell(item))))
    elif has("videos", "video_id") and "sentences" in content:
        kind, splits = "MSR-VTT", {x["video_id"]: x.get("split") for x in content["videos"]}
        for entry in content["sentences"]:
            rows.append((entry["video_id"], entry["caption"], splits.get(entry["video_id"]), None))
    elif has("images", "filename") and has("images", "sentences"):
        kind = "Karpathy"
        for image in content["images"]:
            item = image.get("cocoid", without_suffix(image["filename"]))
            file = "/".join(filter(None, (image.get("filepath"), image["filename"])))
            rows += [(item, x["raw"], image.get("split"), file) for x in image["sentences"]]
    else:
        return None
    records = (dict(zip(("id", "caption", "split", "file"), row, strict=True)) for row in rows)
    return table_of(path, kind, records, Roles([(1, None)], ids=[0], split=2, file=3))


def _stored_corpus(path: Path, content: dict[str, Any]) -> Table:
    check_stamp(content, content["format"].removeprefix("multicap-"), path)
    texts = {content["lang"]: content["sentences"]} if "lang" in content else content["sentences"]
    columns = {f"sentences ({lang})": x for lang, x in texts.items()} | content.get("facts", {})
    roles = Roles(list(enumerate(texts)), facts=range(len(texts), len(columns)))
    table = table_of(path, "a multicap corpus", _from_columns(columns), roles)
    return replace(table, predicted=content.get("columns"))
