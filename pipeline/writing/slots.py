"""Where a cell keeps its pictures' captions: as its whole text, or as the items of a list."""

from ..reading.catalogue import Catalogue


class Slots:
    """Of one cell. Without a list it has one, for the first of its pictures."""

    def __init__(self, catalogue: Catalogue, line: int, column: int, ids: str) -> None:
        """`ids` is the row's cell of ids, by which a record knows the row."""
        pictures = [*map(str, catalogue.pictures(column).get(line, []))]
        self._listing = catalogue.text_for_each(line, column) if pictures else None
        self.pictures = pictures if self._listing else pictures[:1]
        self.place = ids, catalogue.table.name(column)
        self.places = [(*self.place, x) for x in pictures] if self._listing else [self.place]

    def split(self, cell: str) -> list[str]:
        """A text that is no list of the right length stands in every slot."""
        parts = self._listing.split(cell) if self._listing else []
        return parts if len(parts) == len(self.places) else [cell] * len(self.places)

    def changed(self, cell: str, texts: list[str]) -> str:
        """The cell with these texts in its slots."""
        if texts == self.split(cell):
            return cell
        if not self._listing:
            return texts[0]
        texts = ["" if text == cell else text for text in texts]
        return self._listing.join(texts) if any(texts) else ""

    def fitted(self, text: str) -> str:
        """As it will read back."""
        if not (self._listing and text):
            return text
        return self._listing.split(self._listing.join([text]))[0]
