"""Where a cell keeps its pictures' captions: as its whole text, or as the items of a list."""

import re

from ..captioning.result import Caption
from ..reading.catalogue import Catalogue
from .record import COPIED, MODEL, Record
from .table_draft import FORMULA


class Slots:
    """Of one cell. Without a list it has one, for the first of its pictures."""

    def __init__(self, items: Catalogue, line: int, column: int, ids: str, record: Record) -> None:
        """`ids` is the row's cell of ids, by which the `record` knows the row."""
        pictures = [*map(str, items.pictures(column).get(line, []))]
        self._listing = items.text_for_each(line, column) if pictures else None
        self.pictures = pictures if self._listing else pictures[:1]
        self._record, self._whole = record, (ids, items.table.name(column))
        self._places = [(*self._whole, x) for x in pictures] if self._listing else [self._whole]

    def settled(self, cell: str, results: list[Caption | None]) -> str:
        """With its pictures' captions, wherever they may stand."""
        texts = [
            self._record.settle(place, old, self._fitted(new.caption), new) if new else old
            for place, old, new in zip(self._places, self._split(cell), results, strict=True)
        ]
        cell, slots = self._joined(cell, texts), zip(self._places, texts, strict=True)
        # A list is known as a whole too, for when its row has left the source.
        if self._listing and all(self._record.author(*slot) for slot in slots if slot[1]):
            self._record.add(self._whole, cell, MODEL)
        return cell

    def carried(self, cell: str, earlier: str) -> str:
        """The source's `cell`, with what was typed in its `earlier` copy, and captions if blank."""
        if not self._record.author(self._whole, earlier) and earlier in self._split(earlier):
            return earlier
        texts = self._split(cell)
        for index, text in enumerate(self._split(earlier)):
            author = self._record.author(self._places[index], text)
            if text and (author is None or (author != COPIED and not texts[index].strip())):
                texts[index] = text
        return self._joined(cell, texts)

    def note_copied(self, cell: str) -> None:
        for slot in (self._whole, cell), *zip(self._places, self._split(cell), strict=True):
            self._record.add(*slot, COPIED)

    def _split(self, cell: str) -> list[str]:
        """A text that is no list of the right length stands in every slot."""
        parts = self._listing.split(cell) if self._listing else []
        return parts if len(parts) == len(self._places) else [cell] * len(self._places)

    def _joined(self, cell: str, texts: list[str]) -> str:
        """The cell with these texts in its slots."""
        if not self._listing:
            return texts[0]
        if texts == self._split(cell):
            return cell
        texts = ["" if text == cell else text for text in texts]
        return self._listing.join(texts) if any(texts) else ""

    def _fitted(self, caption: str) -> str:
        """As it will read back. A shop would publish a guard, so a formula's first mark goes."""
        text = re.sub(r"^\s*-(?=\d)", "\u2013", caption).lstrip(f"{FORMULA} \t\r\n")
        if self._listing and text:
            return self._listing.split(self._listing.join([text]))[0]
        return text
