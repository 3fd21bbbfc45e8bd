"""The one path from a table's records to captions."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from ..errors import UserError, some_of, warn
from ..languages import short_codes
from .cells import cell_text, is_prose
from .ids import names_in
from .rows import ItemId, Row
from .shops import filled_down, first_rows
from .table import Record, Roles, Table
from .text_file import MAX_LINE

_HALF_A_CHARACTER = re.compile(r"[\ud800-\udfff]")


def read_rows(table: Table, roles: Roles) -> tuple[list[Row], list[str]]:
    """A row for each text, and the lines that were passed over, with the reason."""
    records, skipped = _usable(table, roles)
    shared = [index for index in (*roles.facts, roles.split) if index is not None]
    records = filled_down(table, records, shared)
    pictures = _pictures(table, records, roles)
    positions = {record.line: number for number, record in enumerate(table.records, 1)}
    languages = short_codes(_cell(record, roles.lang) for record in records)
    counts: Counter[tuple[ItemId, str | None]] = Counter()
    rows = []
    for record, named in zip(records, pictures, strict=True):
        split, file = _cell(record, roles.split) or None, _cell(record, roles.file) or None
        facts = tuple(cell_text(record.cells[index]) for index in roles.facts)
        spoken, given = _cell(record, roles.lang), _cell(record, roles.number)
        texts = _texts(table, record, roles, len(named))
        # A list of texts as long as the list of pictures has one for each.
        paired = len(named) > 1 and len(roles.texts) == 1 and len(texts) == len(named)
        for place, (text, lang) in enumerate(texts):
            own = named[place : place + 1] if paired else named
            item, also = own[0] if own else None, tuple(map(str, own[1:]))
            lang = languages.get(spoken, "und") if spoken else lang
            if item is None:
                number = positions[record.line]
            else:  # an item's captions are numbered, so that translations can align
                number = int(given) if given else counts[item, lang]
                counts[item, lang] += 1
            rows.append(Row(text, item, number, lang, split, file, facts, also, record.line))
    return rows, skipped


def _cell(record: Record, index: int | None) -> str:
    return "" if index is None else record.cells[index].strip()


def _usable(table: Table, roles: Roles) -> tuple[list[Record], list[str]]:
    """The records as wide as the table. Without ids, blank ones stay: they align with others."""
    skipped = [f"line {r.line}: above the header" for r in table.above if not r.is_blank]
    records, empty = [], []
    for record in table.records:
        if roles.ids and record.is_blank:
            empty.append(record.line)
        elif table.repeats_header(record):
            skipped.append(f"line {record.line}: the header again")
        else:
            records.append(record)
    skipped += [f"{len(empty):,} empty rows: line {some_of(empty)}"] if empty else []
    if broken := _broken_lines(table, records, roles):
        skipped.append(f"line {some_of(sorted(broken))}: too few cells")
    free_text = _free_text(table, records, roles)
    return [table.fitted(r, free_text) for r in records if r.line not in broken], skipped


def _broken_lines(table: Table, records: Sequence[Record], roles: Roles) -> set[int]:
    """Those that end before a column that is needed, as where a separator was lost."""
    short = [r for r in records if len(r.cells) < table.width and not r.is_blank]
    if not short or not table.dialect:
        return set()
    needed = max([*roles.ids, *(i for i, _ in roles.texts[:1]), roles.split or 0, roles.lang or 0])
    broken = [record for record in short if len(record.cells) <= needed]
    if len(broken) > max(1, len(records) // 50) or len(broken) == len(records):
        raise UserError(
            f"{table.path}, line {some_of([r.line for r in broken])}: {len(broken[0].cells)} "
            f"cells, but the table has {table.width}. Separate the cells by "
            f"{table.dialect.separator!r}."
        )
    for lines, outcome in (
        ([r.line for r in broken], "is left out"),
        ([r.line for r in short if len(r.cells) > needed], "its last are taken to be blank"),
    ):
        if lines:
            warn(f"{table.path}, line {some_of(lines)}: a row has too few cells, and {outcome}.")
    return {record.line for record in broken}


def _free_text(table: Table, records: Sequence[Record], roles: Roles) -> int | None:
    """The last column, if bare separators there are the text's own, and not one more column."""
    last = table.width - 1
    if not table.dialect or (roles.texts and [index for index, _ in roles.texts] != [last]):
        return None
    ends = [r.cells[-1] for r in records if "".join(r.cells[table.width :]).strip()]
    if table.dialect.separator == "\t":  # a stray tab is a space
        return None if 2 * len(ends) > len(records) else last
    tight = [end for end in ends if not end.startswith(" ") and not is_prose(end)]
    return None if len(tight) > max(1, len(records) // 2) else last


def _pictures(table: Table, records: Sequence[Record], roles: Roles) -> list[list[ItemId]]:
    """Each record's. A product's text also describes the pictures in its further rows."""
    found = {record.line: _ids(table, record, roles.ids) for record in records}
    if roles.ids and roles.texts and "alt" not in table.name(roles.texts[0][0]).lower():
        for record, first in zip(records, first_rows(table, records), strict=True):
            if first is not record and not _cell(record, roles.texts[0][0]):
                found[first.line] = list(dict.fromkeys(found[first.line] + found[record.line]))
                found[record.line] = []
    return list(found.values())


def _ids(table: Table, record: Record, columns: Sequence[int]) -> list[ItemId]:
    if len(columns) != 1:
        cells = [_cell(record, index) for index in columns]
        return ["_".join(cells)] if any(cells) else []
    value = (record.values or record.cells)[columns[0]]
    ids: list[ItemId] = []
    for one in value if isinstance(value, list) else [value]:
        if isinstance(one, str):
            ids += names_in(one)
        elif isinstance(one, int) or (isinstance(one, float) and one.is_integer()):
            ids.append(int(one))
        elif _cell(record, columns[0]):
            raise _fault(table, record, f"the id {one!r:.60} is neither text nor a whole number")
    return ids


def _texts(
    table: Table, record: Record, roles: Roles, pictures: int
) -> list[tuple[str, str | None]]:
    """As many in each language, so that an item's next record starts at the same number in all."""
    found: dict[str | None, list[str]] = defaultdict(list)
    for index, lang in roles.texts:
        value = (record.values or record.cells)[index]
        if pictures > 1 and "|" in record.cells[roles.ids[0]] and not record.values:
            parts = re.split(r"\|\|" if "||" in record.cells[roles.ids[0]] else r"\|", value)
            value = parts if len(parts) == pictures else value  # as WordPress's exporters list them
        for one in value if isinstance(value, list) else [value]:
            found[lang].append(_text(table, record, one))
    most = max([1, *map(len, found.values())])
    padded = {lang: texts + [""] * (most - len(texts)) for lang, texts in found.items()}
    return [(text, lang) for lang, texts in padded.items() for text in texts] or [("", None)]


def _text(table: Table, record: Record, value: Any) -> str:
    if value is None or value != value:  # NaN, pandas's blank, differs from itself
        return ""
    if not isinstance(value, str):
        raise _fault(table, record, f"the caption {value!r:.60} is not text")
    if _HALF_A_CHARACTER.search(value):  # as where JavaScript has cut an emoji in two
        raise _fault(table, record, f"the caption {value!r:.60} holds half a character")
    if len(text := cell_text(value)) > MAX_LINE:
        raise _fault(table, record, f"over {MAX_LINE:,} characters in one caption")
    return text


def _fault(table: Table, record: Record, fault: str) -> UserError:
    return UserError(
        f"{table.place}, {'record' if record.values else 'line'} {record.line}: {fault}."
    )
