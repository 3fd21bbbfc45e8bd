"""`--fill`: the user's own table again, with the captions in one of its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from ..captioning.cells import cell_of
from ..captioning.facts_table import FactsTable, read_facts
from ..captioning.result import Caption
from ..errors import UserError, some_of
from ..languages import is_language, language, primary
from ..reading.catalogue import spellings
from ..reading.cells import cell_text
from ..reading.ids import is_address
from ..reading.layouts import Listing
from ..reading.names import language_in
from ..reading.table import Table
from ..reading.values import indexes_of
from ..text.row import Columns
from .carry_over import Draft, carry_over
from .record import MODEL, Record
from .sheet_draft import SheetDraft
from .slots import Slots
from .table_draft import FORMULA, TableDraft


def filled_table(
    facts: FactsTable,
    given: Sequence[str],
    langs: Sequence[str],
    lists: Columns,
    captions: Sequence[Caption],
    old: Path | None,
    record: Record,
) -> bytes:
    """`old` is what an earlier run left."""
    # Anew, as the user may have changed it since the start.
    facts = read_facts(facts.table.path, [], facts.files, facts.encoding)
    table, texts = facts.table, dict[int, list[Caption]]()  # by column
    for lang, column in fill_columns(facts, given, langs, lists).items():
        texts[column] = [c for c in captions if c.lang == lang]
        _require_captions(table, column, [c.caption for c in texts[column]])
    for column, name in _predicted(table, given, lists).items():
        join = facts.reader(lists).listings.get(column, Listing(",")).join
        texts[column] = [cell_of(c, name, lists, join) for c in captions if c.lang == langs[0]]
    draft = SheetDraft(table) if table.sheet else TableDraft(table, encoding=facts.encoding)
    if not (old and old.samefile(table.path)):
        carry_over(old, facts, draft, texts, record)
    for column, cells in texts.items():
        own = {name: c for c in cells for name in facts.names_of(c.path)}
        lang = cells[0].lang if cells else langs[0]
        taken = _taken_rows(table, column, lang) | {x for x, at in draft.fixed if at == column}
        for line, row in facts.catalogue.rows.items():
            slots = Slots(facts.catalogue, line, column, row.cells[facts.ids])
            results = [own.get(name) for name in slots.pictures]
            if line in taken:
                record.kept |= {result.path for result in results if result}
            elif any(results) and facts.catalogue.holds(line, column):
                cell = _settled(draft.cells[line][column], slots, results, record)
                draft.set(line, {column: cell})
        record.notes += [x for x in _blank_rows(facts, draft, column) if x not in record.notes]
    return draft.content()


def _settled(cell: str, slots: Slots, results: list[Caption | None], record: Record) -> str:
    texts = [
        record.settle(place, old, slots.fitted(_unguarded(new.caption)), new) if new else old
        for place, old, new in zip(slots.places, slots.split(cell), results, strict=True)
    ]
    cell = slots.changed(cell, texts)
    # A list is known as a whole too, for when its row has left the source.
    known = (record.author(*slot) for slot in zip(slots.places, texts, strict=True) if slot[1])
    if slots.places != [slots.place] and all(known):
        record.add(slots.place, cell, MODEL)
    return cell


def _unguarded(caption: str) -> str:
    """Without a first mark that would make it a formula. A shop would publish a `'` before it."""
    return re.sub(r"^\s*-(?=\d)", "\u2013", caption).lstrip("".join(FORMULA) + " ")


def _taken_rows(table: Table, column: int, lang: str) -> set[int]:
    """Those that have the text under another spelling of the field, as in `dc.title[en_US]`."""
    others = [
        index
        for index in spellings(table, table.name(column).partition("[")[0])
        if index != column and primary(language_in(table.name(index))[1] or lang) == primary(lang)
    ]
    rows = (row for row in table.rows() if not row.cells[column].strip())
    return {row.line for row in rows if any(row.cells[index].strip() for index in others)}


def _blank_rows(facts: FactsTable, draft: Draft, column: int) -> list[str]:
    """Those that a picture seems to be there for."""
    pictures = facts.catalogue.pictures(column).items()
    lists = [[*map(str, x)] for line, x in pictures if x and not draft.cells[line][column].strip()]
    found, contested = facts.matches.files, facts.matches.contested
    reasons = {
        "the name fits several pictures, or another row's": [
            first for first, *_ in lists if first in contested
        ],
        "the row's first picture is missing": [
            first for first, *rest in lists if first not in found and found.keys() & rest
        ],
    }
    return [f"Left blank, as {why}: {some_of(names)}." for why, names in reasons.items() if names]


def _require_captions(table: Table, column: int, captions: Sequence[str]) -> None:
    """Colours, prices and the like are one word or repeat, and are far shorter than a caption."""
    cells = [cell for cell in table.sample(column, 1_000) if cell_text(cell)]
    usual = median([*map(len, filter(None, captions))] or [0])
    counts = Counter(cells)
    labels = [cell for cell in cells if len(cell.split()) == 1 or counts[cell] > 2]
    others = sum(2 * len(cell) <= usual or is_address(cell) for cell in labels)
    if len(cells) > 1 and 3 * others >= 2 * len(cells):
        raise UserError(
            f"The column {table.name(column)!r} of {table.path} holds no captions, but "
            f"{some_of([*counts], 3)}. Choose another column to fill, or add an empty one. "
            "A model fills such a column if it was made with `init --predict`."
        )


def _predicted(table: Table, given: Sequence[str], lists: Columns) -> dict[int, str]:
    """The chosen columns that take values and no captions, with the model's names for them."""
    chosen = [table.find(choice) for choice in given]
    return {i: name for name in lists.cells for i in indexes_of(table, name) if i in chosen}


def fill_columns(
    facts: FactsTable, given: Sequence[str], langs: Sequence[str], lists: Columns
) -> dict[str, int]:
    """Each language's column of captions, from `COLUMN` or from several of `LANG=COLUMN`."""
    columns: dict[str, int] = {}
    predicted = _predicted(facts.table, given, lists)
    for choice in (choice for choice in given if facts.table.find(choice) not in predicted):
        code, equals, name = choice.partition("=")
        if equals and is_language(code) and facts.table.find(choice) is None:
            lang = language(code)
        elif len(langs) == 1:
            lang, name = langs[0], choice
        else:
            raise UserError(
                f"With several languages, say whose column it is: --fill {langs[0]}={choice}"
            )
        column = facts.table.column(name, "Give one's name or number, or add the column.")
        if lang not in langs:
            raise UserError(f"--fill {choice} needs captions in that language: --lang {lang}")
        if column == facts.ids:
            raise UserError(f"The column {name!r} names the pictures. Fill another.")
        if lang in columns or column in columns.values():
            raise UserError(
                "--fill takes one column for each language, and another for the next. "
                f"Beside those, this model fills: {', '.join(lists.cells) or 'none'}."
            )
        columns[lang] = column
    return columns
