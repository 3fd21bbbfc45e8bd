"""The one entry point for any file of captions, and the choice of rows from it."""

import io
from collections.abc import Iterator
from contextlib import redirect_stderr
from dataclasses import replace
from pathlib import Path

from ..entries import Splits
from ..errors import UserError, warn
from ..languages import closest_language, require_script
from .cells import is_file, is_url, mostly
from .columns import Choice, choose_roles, id_columns
from .folders import visible_files
from .ids import is_media, match, without_suffix
from .rows import Captions, ItemId, Row, by_picture, has_items
from .table import Roles, Table, plain_name
from .table_rows import read_rows
from .tables import read_table

NO_CHOICE = Choice()


def read_captions(
    path: Path, encoding: str = "utf-8", choice: Choice = NO_CHOICE, needs_text: bool = True
) -> Captions:
    """Without `needs_text`, a table's rows have only their ids."""
    table = read_table(path, encoding, choice.names)
    roles = choose_roles(table, choice, needs_text)
    for warning in table.warnings:
        warn(warning)
    rows, skipped = read_rows(table, roles)
    if not any(row.text if roles.texts else row.item is not None for row in rows):
        raise UserError(f"{path} holds no captions.")
    texts = [index for index, _ in roles.texts]
    open_ids = [] if choice.ids or table.roles else id_columns(table)
    return Captions(
        table.format + (f", sheet {table.sheet}" if table.sheet else ""),
        rows,
        skipped,
        columns="" if table.roles else _describe(table, roles),
        text_columns=() if table.roles else tuple(map(table.name, texts)),
        facts=tuple(map(table.name, roles.facts)),
        other_ids=tuple(table.name(i) for i in open_ids if i not in (*roles.ids, *texts)),
        language_column=None if roles.lang is None else table.name(roles.lang),
    )


def _describe(table: Table, roles: Roles) -> str:
    taken = {roles.split: "split", roles.lang: "language"} | dict.fromkeys(roles.ids, "ids")
    taken |= {index: f"{lang or ''} captions".strip() for index, lang in roles.texts}
    return ", ".join(f"{table.name(i)} ({taken.get(i, 'unused')})" for i in range(table.width))


def under_each_id(
    path: Path, encoding: str, choice: Choice, needs_text: bool = True
) -> Iterator[Captions]:
    """The file, and then the same under each other column that may name its pictures.

    A shop's pictures may have the names of their addresses, or of its products' numbers.
    """
    yield (first := read_captions(path, encoding, choice, needs_text))
    for name in first.other_ids:
        with redirect_stderr(io.StringIO()):  # the first reading gave the same warnings
            captions = read_captions(path, encoding, replace(choice, ids=[name]), needs_text)
        yield captions


def rows_with_pictures(path: Path, encoding: str, choice: Choice, folder: Path) -> list[Row]:
    """Those that describe a file in the folder, under the first column of ids that names any."""
    if not folder.is_dir():
        raise UserError(f"The media folder {folder} is missing.")
    files = [f.relative_to(folder).as_posix() for f in visible_files(folder) if is_media(f.name)]
    for captions in under_each_id(path, encoding, choice):
        named = [(row.file or row.item, row) for row in by_picture(captions.rows) if row.text]
        if found := match((name for name, _ in named if name is not None), files).files:
            return [row for name, row in named if name in found]
    return []


def in_language(captions: Captions, lang: str, path: Path) -> list[Row]:
    """Rows that name no language are in any, unless a column of their table is in `lang`."""
    named = closest_language(lang, captions.languages)
    wanted = {named, None} if captions.language_column else {named}
    rows = [row for row in captions.rows if row.lang in wanted]
    if not rows:
        raise UserError(f"{path} has no {lang!r} text; it has: {', '.join(captions.languages)}.")
    texts = [row.text for row in rows if row.text]
    if mostly(lambda text: " " not in text and (is_file(text) or is_url(text)), texts[:1_000]):
        raise UserError(f"{path} holds the names of files where captions are expected.")
    require_script(texts, lang, path)
    return rows


def in_split(rows: list[Row], split: Splits, path: Path) -> list[Row]:
    if split is None or str(split).lower() == "all":
        return rows
    splits = sorted({row.split for row in rows if row.split})
    wanted = set()
    for name in [split] if isinstance(split, str) else split:
        if not (found := [own for own in splits if plain_name(own) == plain_name(name)]):
            raise UserError(f"{path} has no split {name!r}; it has: {', '.join(splits) or 'none'}.")
        wanted.update(found)
    return [row for row in rows if row.split in wanted]


def only_split(captions: Captions, split: Splits, path: Path) -> Captions:
    return replace(captions, rows=in_split(captions.rows, split, path))


def items_of(rows: list[Row]) -> dict[ItemId, ItemId]:
    """The items in an annotation file or a list of ids: each id, and its file's name or id."""
    items: dict[ItemId, ItemId] = {}
    keyed = has_items(rows)
    for row in by_picture(rows):
        name = row.item if keyed else row.text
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
