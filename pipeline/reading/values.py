"""The columns that a model fills, as a table has them, and a list of keywords."""

from collections.abc import Sequence
from pathlib import Path

from ..entries import NO_FILE, CorpusParams, ReferenceParams
from ..errors import UserError
from ..text.row import Columns, Row
from .captions import read_captions
from .catalogue import MARKS, Catalogue, Listing, spellings
from .cells import cell_text
from .columns import Choice
from .ids import match
from .rows import ItemId, by_picture, clean
from .table import Table, as_cell
from .text_file import read_text, split_lines

KEYWORDS = "keywords"  # their column, where they come from a list alone


class RowReader:
    """It passes over the columns that its table lacks."""

    def __init__(self, items: Catalogue, names: Sequence[str], keywords: str | None) -> None:
        self._items, self._keywords = items, keywords
        self._columns = {x: indexes_of(items.table, x) for x in filter(None, [*names, keywords])}
        self.listings = {i: _listing(items, i) for i in self._columns.get(keywords or "", [])}

    def row(self, line: int) -> Row:
        """Without its blank cells."""
        found = {}
        for name, indexes in self._columns.items():
            values = [*dict.fromkeys(x for i in indexes for x in self._values(line, i) if x)]
            found[name] = values if name == self._keywords else values[:1]
        return {name: values for name, values in found.items() if values}

    def _values(self, line: int, index: int) -> list[str]:
        record, cell = self._items.rows[line], self._items.cell(line, index)
        if record.values and isinstance(record.values[index], list):
            return [cell_text(as_cell(value)) for value in record.values[index]]
        return [*map(clean, self.listings[index].split(cell))] if index in self.listings else [cell]


def indexes_of(table: Table, name: str) -> list[int]:
    """An archive's field may have several columns."""
    return spellings(table, name) or [index for index in [table.find(name)] if index is not None]


def _listing(items: Catalogue, index: int) -> Listing:
    """Beside another separator, a bar belongs to a path, as Lightroom writes it."""
    cells = "".join(items.table.sample(index, 1_000))
    has_paths = ";" in cells or index in items.table.named(".*hierarch.*")
    marks = (mark for mark in MARKS if mark in cells and not (mark == "|" and has_paths))
    return Listing(items.layout.separator or next(marks, ","), items.layout.escape)


def corpus_columns(params: CorpusParams, items: Catalogue, lines: Sequence[int]) -> Columns:
    """`lines` has each sentence's row."""
    if stored := items.table.predicted:
        cells = {name: [own[line - 1] for line in lines] for name, own in stored["cells"].items()}
        return Columns(cells, stored["keywords"], stored["terms"])
    names = [*filter(None, [*params.predict, params.keywords])]
    rows = [*map(RowReader(items, params.predict, params.keywords).row, lines)] if names else []
    cells = {name: [[*row.get(name, [])] for row in rows] for name in names}
    for name in names:
        if not indexes_of(items.table, name):
            raise items.table.refusal(f"has no column {name!r}", "Give one's name or number.")
        if not any(cells[name]) and not (params.terms and name == params.keywords):
            raise UserError(f"{items.table.place}: {name} is blank beside every sentence.")
    if not params.terms:
        return Columns(cells, params.keywords or "")
    keywords = params.keywords or KEYWORDS
    cells.setdefault(keywords, [[] for _ in lines])
    step = "|" if any("|" in value for cell in cells[keywords] for value in cell) else " > "
    return Columns(cells, keywords, [*map(step.join, read_terms(Path(params.terms)))])


def read_terms(path: Path) -> list[list[str]]:
    """Each with the terms above it. Lightroom's `[category]` and `{synonym}` are no terms."""
    if not path.is_file():
        raise UserError(f"The list of keywords {path} is missing.")
    if path.suffix.lower() not in ("", ".txt"):
        raise UserError(f"{path}: a list of keywords is a .txt file, with one term on each line.")
    terms, above = [], dict[int, str]()  # by indentation
    for line in split_lines(read_text(path)):
        term, wide = clean(line), line.expandtabs(4)
        depth = (len(wide) - len(wide.lstrip())) // 2  # one stray space is no indentation
        if term and term[0] + term[-1] != "{}":
            category = term[0] + term[-1] == "[]"
            above = {level: name for level, name in above.items() if level < depth}
            above[depth] = term[1:-1] if category else term
            terms += [] if category else [[*above.values()]]
    if not terms:
        raise UserError(f"{path} holds no keywords.")
    return terms


def rows_of_items(params: ReferenceParams, items: Sequence[ItemId]) -> dict[ItemId, Row]:
    """The values of those pictures, as far as the file of their captions has them."""
    if not (params.predict or params.keywords) or params.path == NO_FILE or params.ids:
        return {}
    rows: dict[ItemId, Row] = {}
    for path in [Path(params.path, name) for name in params.files] or [Path(params.path)]:
        captions = read_captions(path, params.encoding, Choice.of(params), files=items)
        lines = {row.item: row.line for row in by_picture(captions.rows) if row.item is not None}
        reader = RowReader(captions.catalogue, params.predict, params.keywords)
        rows |= {item: reader.row(lines[name]) for name, item in match(lines, items).files.items()}
    return rows
