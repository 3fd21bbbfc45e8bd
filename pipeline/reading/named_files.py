"""Matching a table's names with files on the disk, where more may lie than were asked for."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from .ids import Index, Matches, is_media, match

FilePath = str | os.PathLike[str]


def match_files(
    names: Iterable[str], files: Iterable[FilePath], starts: Sequence[Path] = ()
) -> Matches[str, str]:
    """With absolute paths. The pictures beside `files` compete for the names too.

    A name that is a file's path from one of the folders `starts` means that file.
    """
    known = [os.path.abspath(file) for file in files]
    folders = list(dict.fromkeys(map(os.path.dirname, known)))
    known += [file for folder in folders for file in _pictures_in(folder)]
    names = list(names)
    paths = {name: path for name in names if (path := _path_of(name, starts))}
    # Not `commonpath`, which refuses an empty list, and two drives.
    root = os.path.commonprefix([os.path.join(folder, "") for folder in folders])  # noqa: RUF071
    found = match([paths.get(n, n) for n in names], known, os.path.dirname(root))
    return Matches(found.files | paths, found.contested, found.doubts)


def _path_of(name: str, starts: Sequence[Path]) -> str | None:
    paths = (os.path.join(start, name.replace("\\", "/")) for start in starts)
    return next((os.path.abspath(path) for path in paths if os.path.isfile(path)), None)


def _pictures_in(folder: str) -> list[str]:
    names = next(os.walk(folder), ("", [], []))[2]
    return [os.path.join(folder, name) for name in sorted(names) if is_media(name)]


class NamesByFile:
    """Which names mean a file. One that is not among `files` is matched within its own folder."""

    def __init__(
        self, names: Iterable[str], files: Iterable[FilePath] = (), starts: Sequence[Path] = ()
    ) -> None:
        self._names, self._starts, files = list(names), starts, [*map(os.path.abspath, files)]
        self.matches = match_files(self._names if files else [], files, starts)
        self._found = _by_file(self.matches, files)

    def __getitem__(self, file: FilePath) -> list[str]:
        path = os.path.abspath(file)
        if path not in self._found and self._index.closest(path)[1]:
            beside = [path, *_pictures_in(os.path.dirname(path))]
            # A few of a tie's names show that it is one.
            names = [name for other in beside for name in self._index.closest(other)[1][:5]]
            for other, own in _by_file(match_files(names, [path], self._starts), beside).items():
                self._found.setdefault(other, own)
        return self._found.get(path, [])

    @cached_property
    def _index(self) -> Index[str]:
        return Index(self._names)


def _by_file(matches: Matches[str, str], files: Iterable[str]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for name, file in matches.files.items():
        names[file].append(name)
    return {file: names[file] for file in files}
