"""COCO, Karpathy, MSR-VTT and VATEX annotations, COCO results, JSON Lines, and stored corpora."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..storage import check_stamp
from .columns import TEXT_COLUMNS, find_columns
from .ids import without_suffix
from .rows import Captions, ItemId, Row, clean

_HALF_A_CHARACTER = re.compile(r"[\ud800-\udfff]")


def read_json(path: Path, text: str) -> Captions:
    try:
        name, content = _parse(path, text)
    except RecursionError as error:
        raise UserError(f"{path} is nested too deeply to be a caption file.") from error
    except ValueError as error:  # a number of thousands of digits
        raise UserError(f"{path} is not a caption file: {error}.") from error
    try:
        if isinstance(content, list):
            return Captions(name, list(_records(content)))
        if content.get("format") in ("multicap-source", "multicap-targets"):
            return Captions("a multicap corpus", list(_stored_corpus(content, path)))
        if "annotations" in content:
            return Captions("COCO", list(_coco(content)))
        if "videos" in content:
            return Captions("MSR-VTT", list(_msrvtt(content)))
        if "images" in content:
            return Captions("Karpathy", list(_karpathy(content)))
        return Captions("JSON Lines", list(_records([content])))
    except (KeyError, TypeError, AttributeError) as error:
        fault = f"an entry has no {error}" if isinstance(error, KeyError) else error
        raise UserError(
            f"{path} is not a caption file: {fault}. Give COCO, Karpathy, MSR-VTT or VATEX "
            'annotations, or records such as {"image_id": 1, "caption": "A dog."}.'
        ) from error


def _parse(path: Path, text: str) -> tuple[str, Any]:
    try:
        return "JSON records", json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise _invalid(path, error, error.lineno) from error
    return "JSON Lines", list(_json_lines(path, text))


def _invalid(path: Path, error: json.JSONDecodeError, line: int) -> UserError:
    return UserError(f"{path}, line {line}, column {error.colno}: invalid JSON ({error.msg}).")


def _json_lines(path: Path, text: str) -> Iterator[Any]:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                yield json.loads(line)
        except json.JSONDecodeError as error:
            raise _invalid(path, error, number) from error


def _text(value: Any) -> str:
    if not isinstance(value, str | None):
        raise TypeError(f"the caption {value!r:.60} is not text")
    if _HALF_A_CHARACTER.search(value or ""):  # as where JavaScript has cut an emoji in two
        raise TypeError(f"the caption {value!r:.60} holds half a character")
    return clean(value or "")


def _id(value: Any) -> ItemId:
    if isinstance(value, float) and value.is_integer():  # as pandas and spreadsheets export
        return int(value)
    if not isinstance(value, str | int):
        raise TypeError(f"the id {value!r:.60} is neither text nor a whole number")
    return value


def _stored_corpus(content: Any, path: Path) -> Iterator[Row]:
    check_stamp(content, content["format"].removeprefix("multicap-"), path)
    sentences = content["sentences"]
    for lang, texts in ({content["lang"]: sentences} if "lang" in content else sentences).items():
        for number, text in enumerate(texts, 1):
            yield Row(_text(text), number=number, lang=lang)


def _coco(content: Any) -> Iterator[Row]:
    files = {str(_id(image["id"])): image.get("file_name") for image in content.get("images", [])}
    for entry in content["annotations"]:
        item = _id(entry["image_id"])
        # VizWiz marks spam, and the stock sentence for a picture too poor to describe.
        unused = entry.get("is_rejected") or entry.get("is_precanned")
        yield Row("" if unused else _text(entry["caption"]), item, file=files.get(str(item)))


def _karpathy(content: Any) -> Iterator[Row]:
    for image in content["images"]:
        item = _id(image.get("cocoid", without_suffix(image["filename"])))
        file = "/".join(filter(None, (image.get("filepath"), image["filename"])))
        for sentence in image["sentences"]:
            yield Row(_text(sentence["raw"]), item, split=image.get("split"), file=file)


def _msrvtt(content: Any) -> Iterator[Row]:
    splits = {video["video_id"]: video.get("split") for video in content["videos"]}
    for sentence in content["sentences"]:
        item = _id(sentence["video_id"])
        yield Row(_text(sentence["caption"]), item, split=splits.get(item))


def _records(records: list[Any]) -> Iterator[Row]:
    for position, record in enumerate(records, 1):
        if isinstance(record, str):
            yield Row(_text(record), number=position)
            continue
        columns = find_columns(tuple(record.keys()))
        if columns is None:
            raise TypeError(f"record {position} has none of the keys {', '.join(TEXT_COLUMNS)}")
        values = list(record.values())
        item = None if columns.item is None else _id(values[columns.item])
        split = None if columns.split is None else values[columns.split]
        for index, lang in columns.texts:
            texts = values[index] if isinstance(values[index], list) else [values[index]]
            for text in texts:
                yield Row(_text(text), item, position if item is None else None, lang, split)
