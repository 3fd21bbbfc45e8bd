"""The one path from a table's records to captions."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from ..errors import UserError, some_of, warn
from ..languages import short_codes
from .catalogue import Catalogue
from .cells import cell_text, is_prose
from .rows import ItemId, Row
from .table import Record, Roles, Table
from .text_file import MAX_LINE

_HALF_A_CHARACTER = re.compile(r"[\ud800-\udfff]")
Described = tuple[str, list[ItemId]]  # a text, and its pictures


def read_rows(catalogue: Catalogue, roles: Roles) -> list[Row]:
    """One for each text."""

    def cell(line: int, index: int | None) -> str:
        return "" if index is None else catalogue.rows[line].cells[index].strip()

    positions = {record.line: n for n, record in enumerate(catalogue.table.records, 1)}
    languages = short_codes(cell(line, roles.lang) for line in catalogue.rows)
    counts: Counter[tuple[ItemId, str | None]] = Counter()
    rows = []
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
                rows.append(Row(text, item, number, lang, split, file or None, facts, also, line))
    return rows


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
    if not record.values:
        listing = items.text_for_each(line, column) if names else None
        parts = listing.split(values[0]) if listing else []
        if parts and len(parts) == len(names):
            values = parts
        elif items.table.header:
            values = values[0].split("||")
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


def usable_records(table: Table, roles: Roles) -> list[Record]:
    """As wide as the table. Without ids, blank ones stay: they align with other files' lines."""
    records = [
        r for r in table.records if not (roles.ids and r.is_blank) and not table.repeats_header(r)
    ]
    if not table.dialect:
        return [table.fitted(record) for record in records]
    # A row that ends before a column that is needed has lost a separator.
    needed = max([*roles.ids, *(i for i, _ in roles.texts[:1]), roles.split or 0, roles.lang or 0])
    short = {r.line: len(r.cells) for r in records if len(r.cells) < table.width and not r.is_blank}
    broken = {line: cells for line, cells in short.items() if cells <= needed}
    if broken and (len(broken) > max(1, len(records) // 50) or len(broken) == len(records)):
        raise UserError(
            f"{table.path}, line {some_of(list(broken))}: {min(broken.values())} cells, but the "
            f"table has {table.width}. Separate the cells by {table.dialect.separator!r}."
        )
    whole = sorted(short.keys() - broken.keys())
    for lines, outcome in (([*broken], "is left out"), (whole, "its last are taken to be blank")):
        if lines:
            warn(f"{table.path}, line {some_of(lines)}: a row has too few cells, and {outcome}.")
    free_text = _free_text(table, records, roles, table.dialect.separator)
    return [table.fitted(record, free_text) for record in records if record.line not in broken]


def _free_text(table: Table, records: Sequence[Record], roles: Roles, separator: str) -> int | None:
    """The last column, if bare separators there are the text's own, and not one more column."""
    last = table.width - 1
    if roles.texts and [index for index, _ in roles.texts] != [last]:
        return None
    ends = [r.cells[-1] for r in records if "".join(r.cells[table.width :]).strip()]
    if separator == "\t":  # a stray tab is a space
        return None if 2 * len(ends) > len(records) else last
    tight = [end for end in ends if not end.startswith(" ") and not is_prose(end)]
    return None if len(tight) > max(1, len(records) // 2) else last
