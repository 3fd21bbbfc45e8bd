"""The two lists of captions: `--csv`, and Hugging Face's metadata.jsonl. Each is added to."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ..captioning.cells import cell_of
from ..captioning.result import Caption, Unreadable
from ..errors import UserError
from ..reading.table import Table, plain_name
from ..reading.tables import read_table
from ..text.row import Columns
from .record import Foreign, Record
from .table_draft import TableDraft, guarded, unguarded

COLUMNS = ["path", "lang", "caption", "confidence", "concepts", "error", "certainty"]
METADATA = "metadata.jsonl"
_SPLIT = "train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval(uation)?"


def caption_table(
    results: Sequence[Caption | Unreadable], lists: Columns, old: Path | None, record: Record
) -> bytes:
    """A row for each file and language, and one without a language for a file that failed."""
    try:
        table = read_table(old, expected=COLUMNS) if old else Table(Path(), "new", COLUMNS, [])
        draft = TableDraft(table)
        at = {name: table.column(name) for name in COLUMNS[:3]}
    except UserError as error:
        raise Foreign from error
    named = {x: guarded(f"{x} value" if plain_name(x) in COLUMNS else x) for x in lists.cells}
    for name in (*COLUMNS[3:], *(y for x in named.values() for y in (x, f"{x} certainty"))):
        at[name] = draft.add_column(name) if table.find(name) is None else table.column(name)
    lines = {_row_key(r.cells[at["path"]], r.cells[at["lang"]]): r.line for r in table.rows()}
    for result in results:
        given = {**vars(result), "concepts": "; ".join(getattr(result, "concepts", []))}
        new = {name: guarded(given.get(name)) for name in COLUMNS}
        key = _row_key(new["path"], new["lang"])
        line = lines.get(key) or lines.pop(_row_key(new["path"], ""), None)
        was = {name: draft.cells[line][index] if line else "" for name, index in at.items()}
        cells = new if isinstance(result, Unreadable) and not was["caption"] else {}
        if isinstance(result, Caption):
            place = Path(result.path).name, result.lang
            if _stands(place, was["caption"], result, record):
                cells |= new
            for column, name in named.items():
                own = cell_of(result, column, lists)
                if _stands((*place, column), was[name], own, record):
                    cells[name] = guarded(own.caption)
                    cells[f"{name} certainty"] = guarded(own.certainty)
        if cells:
            lines[key] = line or draft.append()
            cells |= {name: new[name] for name in ("path", "lang", "error")}
            draft.set(lines[key], {at[name]: cell for name, cell in cells.items()})
    return draft.content()


def _stands(place: object, old: str, result: Caption, record: Record) -> bool:
    new = guarded(result.caption)
    return bool(new or old) and record.settle(place, old, new, result) == new


def _row_key(path: str, lang: str) -> tuple[str, str]:
    return os.path.abspath(unguarded(path)), lang.strip().lower()


def metadata_folder(root: Path, picture: str) -> Path:
    """Where folders are named for splits, Hugging Face reads only the files within them."""
    for folder in reversed(Path(picture).relative_to(root).parents):
        if re.search(f"(^|[-._ 0-9])({_SPLIT})([-._ 0-9]|$)", folder.name):
            return root / folder
    return root


def metadata_lines(folder: Path, results: list[Caption], old: Path | None, record: Record) -> bytes:
    try:
        lines = filter(bytes.strip, old.read_bytes().splitlines() if old else [])
        rows = [json.loads(line) for line in lines]
        by_name = {os.path.normpath(row["file_name"]): row for row in rows}
    except (ValueError, KeyError, TypeError) as error:
        raise Foreign from error
    for result in results:
        name = Path(result.path).relative_to(folder)
        row = by_name.get(str(name), {"file_name": name.as_posix()})
        before = str(row.get("text") or "")
        if (text := record.settle(name.as_posix(), before, result.caption, result)) != before:
            row["text"] = text
            if str(name) not in by_name:
                rows.append(row)
    # A picture whose caption was taken out must not be trained on with a blank one.
    gone = {os.path.relpath(path, folder) for path in record.removed}
    rows = [row for row in rows if len(row) > 2 or os.path.normpath(row["file_name"]) not in gone]
    content = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return content.encode(errors="backslashreplace")
