"""`--fill`: the user's own table again, with the captions in one of its columns."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from ..captioning.cells import cell_of
from ..captioning.facts_table import FactsTable
from ..captioning.result import Caption
from ..errors import UserError, some_of
from ..languages import is_language, language, primary
from ..reading.catalogue import Listing, spellings
from ..reading.cells import cell_text
from ..reading.header import language_in
from ..reading.ids import is_address
from ..reading.table import Table
from ..reading.values import indexes_of
from ..text.row import Columns
from .carry_over import Draft, carry_over
from .record import Record
from .sheet_draft import SheetDraft
from .slots import Slots
from .table_draft import TableDraft


class Fill:
    """The `given` columns: predicted ones, and the captions' as `COLUMN` or `LANG=COLUMN`."""

    def __init__(
        self, facts: FactsTable, given: Sequence[str], langs: Sequence[str], lists: Columns
    ) -> None:
        self._facts, self._langs, self._lists, table = facts, langs, lists, facts.table
        predicted = {index: name for name in lists.cells for index in indexes_of(table, name)}
        self._values: dict[int, str] = {}  # the model's name for each of the table's columns
        self.captions: dict[str, int] = {}  # each language's column
        for choice in given:
            if (column := table.find(choice)) in predicted:
                self._values[column] = predicted[column]
            else:
                self._choose(choice)

    def content(self, captions: Sequence[Caption], old: Path | None, record: Record) -> bytes:
        """`old` is what an earlier run left."""
        facts, table, lists, first = self._facts, self._facts.table, self._lists, self._langs[0]
        texts = {i: [c for c in captions if c.lang == lang] for lang, i in self.captions.items()}
        for column, own in texts.items():
            _require_captions(table, column, [c.caption for c in own])
        for column, name in self._values.items():
            join = facts.reader(lists).listings.get(column, Listing(",")).join
            texts[column] = [cell_of(c, name, lists, join) for c in captions if c.lang == first]
        draft = SheetDraft(table) if table.sheet else TableDraft(table, encoding=facts.encoding)
        if not (old and old.samefile(table.path)):
            carry_over(old, facts, draft, texts, record)
        for column, cells in texts.items():
            own_text = {name: c for c in cells for name in facts.names[c.path]}
            taken = _taken_rows(table, column, cells[0].lang) if cells else set()
            for line, row in facts.catalogue.rows.items():
                slots = Slots(facts.catalogue, line, column, row.cells[facts.ids], record)
                results = [own_text.get(name) for name in slots.pictures]
                if line in taken or (line, column) in draft.fixed:
                    record.kept |= {result.path for result in results if result}
                elif any(results) and facts.catalogue.holds(line, column):
                    draft.set(line, {column: slots.settled(draft.cells[line][column], results)})
            record.notes += _blank_rows(facts, draft, column)
        return draft.content()

    def _choose(self, choice: str) -> None:
        table, first = self._facts.table, self._langs[0]
        code, equals, name = choice.partition("=")
        if equals and is_language(code) and table.find(choice) is None:
            lang = language(code)
        elif len(self._langs) == 1:
            lang, name = first, choice
        else:
            raise UserError(f"With several languages, say whose it is: --fill {first}={choice}")
        column = table.column(name, "Give one's name or number, or add the column.")
        if lang not in self._langs:
            raise UserError(f"--fill {choice} needs captions in that language: --lang {lang}")
        if column == self._facts.ids:
            raise UserError(f"The column {name!r} names the pictures. Fill another.")
        if lang in self.captions or column in self.captions.values():
            raise UserError(
                "--fill takes one column for each language, and another for the next. "
                f"Beside those, this model fills: {', '.join(self._lists.cells) or 'none'}."
            )
        self.captions[lang] = column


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
    found, contested = facts.names.matches.files, facts.names.matches.contested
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
