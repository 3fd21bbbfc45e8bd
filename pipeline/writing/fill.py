"""`--fill`: the user's own table again, with the captions in one of its columns."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from ..captioning.facts_table import FactsTable, read_facts
from ..captioning.result import Caption
from ..errors import UserError, some_of
from ..languages import is_language, language
from ..reading.ids import is_address, names_in
from ..reading.table import Table
from .carry_over import carry_over
from .record import Record
from .table_draft import TableDraft, inert


def filled_table(
    facts: FactsTable,
    given: Sequence[str],
    langs: Sequence[str],
    captions: Sequence[Caption],
    old: Path | None,
    record: Record,
) -> bytes:
    """`old` is what an earlier run left. A row of several pictures gets its first one's caption."""
    # Anew, as the user may have changed it since the start.
    facts = read_facts(facts.table.path, [], facts.files, facts.encoding)
    table, columns = facts.table, fill_columns(facts, given, langs)
    for lang, column in columns.items():
        _require_captions(table, column, [c.caption for c in captions if c.lang == lang])
    draft = TableDraft(table, encoding=facts.encoding)
    if not (old and old.samefile(table.path)):
        carry_over(old, facts, draft, columns.values(), record)
    for result in (result for result in captions if result.lang in columns):
        column = columns[result.lang]
        for row in facts.rows_of(result.path):
            if names_in(row.cells[facts.ids])[0] in facts.names_of(result.path):
                place = row.cells[facts.ids], table.name(column)
                before, new = draft.cells[row.line][column], inert(result.caption)
                draft.set(row.line, {column: record.settle(place, before, new, result)})
    record.notes += _blank_rows(facts, [draft.cells[row.line] for row in table.rows()], columns)
    return draft.content()


def _blank_rows(facts: FactsTable, rows: list[list[str]], columns: dict[str, int]) -> list[str]:
    """Those that a picture seems to be there for."""
    blank = [row for row in rows if not all(row[column].strip() for column in columns.values())]
    lists = [names for row in blank if (names := names_in(row[facts.ids]))]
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
    cells, usual = table.sample(column, 1_000), median([*map(len, filter(None, captions))] or [0])
    counts = Counter(cells)
    labels = [cell for cell in cells if len(cell.split()) == 1 or counts[cell] > 2]
    others = sum(2 * len(cell) <= usual or is_address(cell) for cell in labels)
    if len(cells) > 1 and 3 * others >= 2 * len(cells):
        raise UserError(
            f"The column {table.name(column)!r} of {table.path} holds no captions, but "
            f"{some_of([*counts], 3)}. Choose another column to fill, or add an empty one."
        )


def fill_columns(facts: FactsTable, given: Sequence[str], langs: Sequence[str]) -> dict[str, int]:
    """Each language's column, from `COLUMN` or from several of `LANG=COLUMN`."""
    columns: dict[str, int] = {}
    for choice in given:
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
            raise UserError("--fill takes one column for each language, and another for the next.")
        columns[lang] = column
    return columns
