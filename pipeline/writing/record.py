"""Which texts multicap wrote. A later run replaces those, and keeps all others."""

from pathlib import Path

from .. import storage
from ..captioning.result import Caption

MODEL, COPIED = "/model", "/copied"  # the authors that are no file of corrections


class Foreign(Exception):
    """A file that exists is of another kind than the one to write, and cannot be added to."""


class Record:
    """The hashes of what was written to a file, kept in a hidden folder beside it.

    A text is known together with its `place` in that file. The author of a person's caption is
    the name of their `corrections` file, and only a run with that file replaces it.
    """

    def __init__(self, file: Path, corrections: str, overwrite: bool) -> None:
        self._path = file.parent / storage.RECORDS / f"{file.name}.json"
        self._saved = storage.load(self._path, "written")["texts"] if self._path.exists() else {}
        self._authors: dict[str, str] = dict(self._saved)
        self._corrections, self._overwrite = corrections, overwrite
        self.written: set[str] = set()  # the pictures whose captions the file holds
        self.kept: set[str] = set()  # and those for which it has another text
        self.removed: set[str] = set()  # and those whose text was taken out
        self.notes: list[str] = []

    def settle(self, place: object, old: str, new: str, result: Caption) -> str:
        """The text that is to stand: `new`, which is `result`'s caption, or else `old`.

        A blank correction withdraws one. A blank caption of the model's also takes out its own.
        """
        author = self.author(place, old)
        if not new:
            if author != self._corrections and (result.corrected or author != MODEL):
                return old
            self.removed.add(result.path)
            return new
        if not old.strip() or self._overwrite or author in (MODEL, self._corrections):
            self.add(place, new, self._corrections if result.corrected else MODEL)
        elif old != new:
            self.kept.add(result.path)
            return old
        self.written.add(result.path)
        return new

    def author(self, place: object, text: str) -> str | None:
        return self._authors.get(_key(place, text))

    def add(self, place: object, text: str, author: str) -> None:
        self._authors[_key(place, text)] = author

    def save(self) -> None:
        if self._authors != self._saved:
            storage.save(self._path, "written", texts=self._authors)


def _key(place: object, text: str) -> str:
    return storage.text_hash(ascii((place, text)))[:16]
