"""`--fill`: the user's own table again, with the captions in one of its columns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..captioning.facts_table import FactsTable
from ..errors import UserError
from ..languages import is_language, language
from ..reading.ids import bare_id, names_in
from ..storage import atomic
from .entry import Entry, Tell, Writer
from .table_draft import TableDraft, inert


@contextmanager
def filled_table(
    path: Path, facts: FactsTable, columns: dict[str, int], overwrite: bool, tell: Tell
) -> Iterator[Writer]:
    """`columns` are by language. A row of several pictures gets the caption of its first."""
    draft = TableDraft(facts.table, encoding=facts.encoding)
    filled: dict[tuple[int, int], int] = {}  # by line and column: its picture's place in the row
    kept: set[tuple[int, int]] = set()

    def write(entry: Entry) -> None:
        if entry.error or (column := columns.get(entry.lang)) is None:
            return
        for row in facts.rows_of(entry.path):
            cell, ids = (row.line, column), [*map(bare_id, names_in(row.cells[facts.ids]))]
            place = [*ids, bare_id(entry.path)].index(bare_id(entry.path))
            if row.cells[column].strip() and not overwrite:
                kept.add(cell)
            elif cell not in filled or place < filled[cell]:
                filled[cell] = place
                draft.set(row.line, {column: inert(entry.caption)})

    with atomic(path) as scratch:
        scratch.touch()  # a place that cannot be written is found before the work
        yield write
        scratch.write_bytes(draft.content())
    blank = sum(
        not row.cells[column].strip() and (row.line, column) not in filled
        for row in facts.table.rows()
        for column in columns.values()
    )
    tell(
        f"Cells filled: {len(filled):,}; kept with their own text: {len(kept):,}; blank: {blank:,}."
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
        column = facts.table.column(name, "Give --fill one's name or number, or add the column.")
        if lang not in langs:
            raise UserError(f"--fill {choice} needs captions in that language: --lang {lang}")
        if column == facts.ids:
            raise UserError(f"The column {name!r} names the pictures. Give --fill another.")
        if lang in columns or column in columns.values():
            raise UserError("--fill takes one column for each language, and another for the next.")
        columns[lang] = column
    return columns
