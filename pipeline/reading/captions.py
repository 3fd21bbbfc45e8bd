"""The one path from any file to its captions, and the choice of rows among them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..entries import Splits
from ..errors import UserError, some_of, warn
from ..languages import closest_language, require_script, short_codes
from .catalogue import Catalogue
from .cells import cell_text, is_file, is_prose, is_url, mostly
from .columns import Choice, choose_roles
from .ids import without_suffix
from .rows import ItemId, Row, by_picture, has_items
from .table import Record, Roles, Table, plain_name
from .tables import read_table
from .text_file import MAX_LINE

NO_CHOICE = Choice()
_HALF_A_CHARACTER = re.compile(r"[\ud800-\udfff]")
Described = tuple[str, list[ItemId]]  # a text, and its pictures


@dataclass(frozen=True)
class Captions:
    catalogue: Catalogue  # the table that they are from
    roles: Roles
    rows: list[Row]  # one for each text

    @property
    def languages(self) -> list[str]:
        return list(dict.fromkeys(row.lang for row in self.rows if row.lang))

    @property
    def facts(self) -> list[str]:
        """The names of each row's facts."""
        return [*map(self.catalogue.table.name, self.roles.facts)]

    def described(self) -> Iterator[str]:
        """How the file was read, and which of its lines were passed over."""
        table, roles, layout = self.catalogue.table, self.roles, self.catalogue.layout.name
        yield f"format: {table.format}" + (f", {layout}'s layout" if layout else "")
        taken = {roles.split: "split", roles.lang: "language"} | dict.fromkeys(roles.ids, "ids")
        taken |= {index: f"{lang or ''} captions".strip() for index, lang in roles.texts}
        if not table.roles:
            columns = (f"{table.name(i)} ({taken.get(i, 'unused')})" for i in range(table.width))
            yield f"columns: {', '.join(columns)}"
        if titles := [record.line for record in table.above if not record.is_blank]:
            yield f"skipped: line {some_of(titles)}: above the header"
        unread = [record for record in table.records if record.line not in self.catalogue.rows]
        for blank, kind in ((True, "empty rows"), (False, "other views' or broken rows")):
            if lines := [record.line for record in unread if record.is_blank == blank]:
                yield f"skipped: {len(lines):,} {kind}: line {some_of(lines)}"


def read_captions(
    path: Path,
    encoding: str = "utf-8",
    choice: Choice = NO_CHOICE,
    needs_text: bool = True,
    files: Sequence[ItemId] | None = None,
) -> Captions:
    """Without `needs_text`, a table's rows have only their ids. `files` help to find those."""
    table = read_table(path, encoding, choice.names)
    roles = choose_roles(table, choice, needs_text, files)
    for warning in table.warnings:
        warn(warning)
    catalogue = Catalogue(table, roles.ids, _usable_records(table, roles))
    rows = list(_rows(catalogue, roles))
    if not any(row.text if roles.texts else row.item is not None for row in rows):
        raise UserError(f"{path} holds no captions.")
    return Captions(catalogue, roles, rows)


def _usable_records(table: Table, roles: Roles) -> list[Record]:
    """As wide as the table. Without ids, blank ones stay: they align with other files' lines."""
    records = [record for record in table.records if not (roles.ids and record.is_blank)]
    # A row that ends before a column that is needed has lost a separator.
    needed = max([*roles.ids, *(i for i, _ in roles.texts[:1]), roles.split or 0, roles.lang or 0])
    short = {r.line: len(r.cells) for r in records if len(r.cells) < table.width and not r.is_blank}
    broken = {line: cells for line, cells in short.items() if cells <= needed}
    if len(broken) > max(1, len(records) // 50):
        fault = f"{min(broken.values())} cells, but the table has {table.width}"
        raise UserError(f"{table.path}, line {some_of([*broken])}: {fault}. Check the separators.")
    whole = sorted(short.keys() - broken.keys())
    for lines, outcome in (([*broken], "is left out"), (whole, "its last are taken to be blank")):
        if lines:
            warn(f"{table.path}, line {some_of(lines)}: a row has too few cells, and {outcome}.")
    free_text = _free_text(table, roles)
    return [table.fitted(record, free_text) for record in records if record.line not in broken]


def _free_text(table: Table, roles: Roles) -> int | None:
    """The last column, if bare separators there are the text's own, and not one more column."""
    if not table.dialect or any(index != table.width - 1 for index, _ in roles.texts):
        return None
    ends = [r.cells[-1] for r in table.records if "".join(r.cells[table.width :]).strip()]
    if table.dialect.separator != "\t":  # a stray tab is a space, and no space follows it
        ends = [end for end in ends if not end.startswith(" ") and not is_prose(end)]
    return None if len(ends) > max(1, len(table.records) // 2) else table.width - 1


def _rows(catalogue: Catalogue, roles: Roles) -> Iterator[Row]:
    def cell(line: int, index: int | None) -> str:
        return "" if index is None else catalogue.rows[line].cells[index].strip()

    positions = {record.line: n for n, record in enumerate(catalogue.table.records, 1)}
    languages = short_codes(cell(line, roles.lang) for line in catalogue.rows)
    counts: Counter[tuple[ItemId, str | None]] = Counter()
    for line in catalogue.rows:
        split = None if roles.split is None else catalogue.cell(line, roles.split) or None
        facts = tuple(catalogue.cell(line, index) for index in roles.facts)
        spoken, given, file = (cell(line, i) for i in (roles.lang, roles.number, roles.file))
        for lang, texts in _by_language(catalogue, line, roles).items():
            lang = languages.get(spoken, "und") if spoken else lang
            for text, names in texts:
                item, also, number = None, tuple(map(str, names[1:])), positions[line]
                if names:  # an item's captions are numbered, so that translations can align
                    item, number = names[0], int(given) if given else counts[names[0], lang]
                    counts[item, lang] += 1
                yield Row(text, item, number, lang, split, file or None, facts, also, line)


def _by_language(items: Catalogue, line: int, roles: Roles) -> dict[str | None, list[Described]]:
    """As many in each language, so that an item's next record starts at the same number in all."""
    found: dict[str | None, list[Described]] = defaultdict(list)
    for index, lang in roles.texts:
        # Most of a field's spellings are blank, and are no gaps among its values.
        found[lang] += [x for x in _texts(items, line, index) if x[0] or not items.layout.suffix]
    pictures = items.pictures(roles.texts[0][0] if roles.texts else None)[line]
    longest = max(found.values(), key=len, default=[]) or [("", pictures)]
    blanks = [("", names) for _, names in longest]
    return {lang: x + blanks[len(x) :] for lang, x in found.items()} or {None: blanks}


def _texts(items: Catalogue, line: int, column: int) -> list[Described]:
    """As many texts as pictures are one for each. Otherwise each text describes them all."""
    record, names = items.rows[line], items.pictures(column)[line]
    values = record.listed(column)
    if items.table.header and not record.values:
        listing = items.text_for_each(line, column) if names else None
        parts = listing.split(values[0]) if listing else []
        values = parts if 0 < len(parts) == len(names) else values[0].split("||")
    texts = [_text(items.table, record, value) for value in values]
    if len(texts) == len(names):
        return [(text, [name]) for text, name in zip(texts, names, strict=True)]
    return [(text, names) for text in texts]


def _text(table: Table, record: Record, value: Any) -> str:
    if value is None or value != value:  # NaN, pandas's blank, differs from itself
        return ""
    if not isinstance(value, str):
        raise table.fault(record, f"the caption {value!r:.60} is not text")
    if _HALF_A_CHARACTER.search(value):  # as where JavaScript has cut an emoji in two
        raise table.fault(record, f"the caption {value!r:.60} holds half a character")
    if len(text := cell_text(value)) > MAX_LINE:
        raise table.fault(record, f"over {MAX_LINE:,} characters in one caption")
    return text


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


def read_line_ids(path: Path, files: dict[Path, list[Row]], encoding: str) -> dict[int | None, str]:
    """The item of each line of these plain files, as a list names it."""
    ids = read_captions(path, encoding).rows
    require_same_length(files | {path: ids})
    return {row.number: row.text for row in ids if row.text}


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
