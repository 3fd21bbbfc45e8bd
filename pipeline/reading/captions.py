"""The one entry point for any file of captions, and the choice of rows from it."""

import io
from collections.abc import Iterator
from contextlib import redirect_stderr
from dataclasses import dataclass, replace
from pathlib import Path

from ..entries import Splits
from ..errors import UserError, some_of, warn
from ..languages import closest_language, require_script
from .catalogue import Catalogue
from .cells import is_file, is_url, mostly
from .columns import Choice, choose_roles, id_columns
from .folders import visible_files
from .ids import is_media, match, without_suffix
from .rows import ItemId, Row, by_picture, has_items
from .table import Roles, plain_name
from .table_rows import read_rows, usable_records
from .tables import read_table

NO_CHOICE = Choice()


@dataclass(frozen=True)
class Captions:
    catalogue: Catalogue  # the table that they are from
    roles: Roles
    rows: list[Row]

    @property
    def languages(self) -> list[str]:
        return list(dict.fromkeys(row.lang for row in self.rows if row.lang))

    @property
    def has_items(self) -> bool:
        return has_items(self.rows)

    @property
    def facts(self) -> list[str]:
        """The names of each row's facts."""
        return [*map(self.catalogue.table.name, self.roles.facts)]

    @property
    def other_ids(self) -> list[str]:
        """More columns that may name the pictures."""
        table, used = self.catalogue.table, [*self.roles.ids, *dict(self.roles.texts)]
        return [table.name(i) for i in id_columns(table) if i not in used and not table.roles]

    def described(self) -> Iterator[str]:
        """How the file was read, and which of its lines were passed over."""
        table, roles, layout = self.catalogue.table, self.roles, self.catalogue.layout.name
        parts = (
            table.format,
            table.sheet and f"sheet {table.sheet}",
            layout and f"{layout}'s layout",
        )
        yield f"format: {', '.join(filter(None, parts))}"
        taken = {roles.split: "split", roles.lang: "language"} | dict.fromkeys(roles.ids, "ids")
        taken |= {index: f"{lang or ''} captions".strip() for index, lang in roles.texts}
        if not table.roles:
            columns = (f"{table.name(i)} ({taken.get(i, 'unused')})" for i in range(table.width))
            yield f"columns: {', '.join(columns)}"
        yield from (
            f"skipped: line {r.line}: above the header" for r in table.above if not r.is_blank
        )
        unread = [record for record in table.records if record.line not in self.catalogue.rows]
        for blank, kind in ((True, "empty rows"), (False, "headers, other views' or broken rows")):
            if lines := [record.line for record in unread if record.is_blank == blank]:
                yield f"skipped: {len(lines):,} {kind}: line {some_of(lines)}"


def read_captions(
    path: Path, encoding: str = "utf-8", choice: Choice = NO_CHOICE, needs_text: bool = True
) -> Captions:
    """Without `needs_text`, a table's rows have only their ids."""
    table = read_table(path, encoding, choice.names)
    roles = choose_roles(table, choice, needs_text)
    for warning in table.warnings:
        warn(warning)
    catalogue = Catalogue(table, roles.ids, usable_records(table, roles))
    rows = read_rows(catalogue, roles)
    if not any(row.text if roles.texts else row.item is not None for row in rows):
        raise UserError(f"{path} holds no captions.")
    return Captions(catalogue, roles, rows)


def under_each_id(
    path: Path, encoding: str, choice: Choice, needs_text: bool = True
) -> Iterator[Captions]:
    """The file, and then the same under each other column that may name its pictures.

    A shop's pictures may have the names of their addresses, or of its products' numbers.
    """
    yield (first := read_captions(path, encoding, choice, needs_text))
    for name in () if choice.ids else first.other_ids:
        with redirect_stderr(io.StringIO()):  # the first reading gave the same warnings
            captions = read_captions(path, encoding, replace(choice, ids=[name]), needs_text)
        yield captions


def rows_with_pictures(path: Path, encoding: str, choice: Choice, folder: Path) -> list[Row]:
    """Those that describe a file in the folder, under the first column of ids that names any."""
    if not folder.is_dir():
        raise UserError(f"The media folder {folder} is missing.")
    files = [f.relative_to(folder).as_posix() for f in visible_files(folder) if is_media(f.name)]
    for captions in under_each_id(path, encoding, choice):
        rows = [row for row in captions.rows if row.text]
        if found := match((name for row in rows for name in row.pictures), files).files:
            return [row for row in rows if not found.keys().isdisjoint(row.pictures)]
    return []


def in_language(captions: Captions, lang: str, path: Path) -> list[Row]:
    """Rows that name no language are in any, unless a column of their table is in `lang`."""
    named = closest_language(lang, captions.languages)
    wanted = {named, None} if captions.roles.lang is not None else {named}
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
    lengths = {max(row.number or 0 for row in rows) for rows in files.values()}
    filled = {path: max(row.number or 0 for row in x if row.text) for path, x in files.items()}
    if len(lengths) > 1 and len(set(filled.values())) > 1:
        counts = ", ".join(f"{path} has {count:,} lines" for path, count in filled.items())
        raise UserError(
            f"Aligned files differ in length: {counts}. Each line must match the same line of "
            "the others; leave a line blank where it has no counterpart."
        )
