"""The columns that a model fills beside the caption, and what it says of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from .paths import parts

Row = Mapping[str, Sequence[str]]  # by column: its one value, its keywords, or none


@dataclass(frozen=True)
class Keyword:
    value: str
    certainty: float


@dataclass(frozen=True)
class Value:
    value: str
    certainty: float  # 1 for a value that was given
    alternatives: list[str] = field(default_factory=list)  # best first


@dataclass(frozen=True, eq=False)
class Columns:
    """What a corpus's rows hold in those columns."""

    cells: dict[str, list[list[str]]] = field(default_factory=dict)  # by column, for each sentence
    keywords: str = ""  # the column that has several values in a row
    terms: list[str] = field(default_factory=list)  # keywords from a list, which no row need have

    def values(self, column: str) -> list[str]:
        """The commonest first."""
        return list(dict.fromkeys(self._spellings[column].values()))

    def spelt(self, column: str, value: str) -> str:
        """As the corpus mostly has it."""
        return self._spellings.get(column, {}).get(_key(value), value)

    def row(self, sentence: int) -> Row:
        return {
            name: cells[sentence] for name, cells in self._spelt.items() if sentence < len(cells)
        }

    def sentences_with(self, column: str, value: str) -> list[int]:
        return self._sentences.get((column, self.spelt(column, value)), [])

    @cached_property
    def _spellings(self) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = {column: {} for column in self.cells}
        for column, cells in self.cells.items():
            counts = Counter(value for cell in cells for value in cell)
            listed = self.terms if column == self.keywords else []
            for value in [*dict(counts.most_common()), *listed]:
                found[column].setdefault(_key(value), value)
            # `dc:subject` has only the last part of a listed path.
            lasts = Counter(_key(parts(term)[-1]) for term in listed)
            for term in listed:
                if lasts[last := _key(parts(term)[-1])] == 1:
                    found[column][last] = found[column][_key(term)]
        return found

    @cached_property
    def _spelt(self) -> dict[str, list[list[str]]]:
        return {
            column: [[self.spelt(column, value) for value in cell] for cell in cells]
            for column, cells in self.cells.items()
        }

    @cached_property
    def _sentences(self) -> dict[tuple[str, str], list[int]]:
        found: dict[tuple[str, str], list[int]] = {}
        for column, cells in self._spelt.items():
            for sentence, cell in enumerate(cells):
                for value in cell:
                    found.setdefault((column, value), []).append(sentence)
        return found


def _key(value: str) -> str:
    """Spellings that differ only in case, spaces or a path's marks are one value."""
    return "".join(">".join(parts(value)).casefold().split())
