"""The files in a folder, and the two ways in which text is laid out there."""

import os
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from ..errors import UserError, some_of, warn
from ..languages import find_language
from .ids import is_media, without_suffix
from .names import SPLIT_NAME
from .table import Record, Roles, Table
from .text_file import read_text


def visible_files(folder: Path) -> Iterator[Path]:
    """Linked folders are followed, and no folder is read twice."""
    root = folder.resolve()
    trees = {root}  # those that are read whole
    for parent, folders, names in os.walk(folder, followlinks=True):
        here, kept = Path(parent).resolve(), []
        for name in sorted(name for name in folders if not name.startswith(".")):
            path = Path(parent, name)
            if (real := path.resolve()) in trees:
                continue
            if path.is_symlink():
                loops = any(inside.is_relative_to(real) for inside in (here, root))
                if loops or _is_shown_in(real, trees):
                    continue
                trees.add(real)
            kept.append(name)
        folders[:] = kept
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def _is_shown_in(folder: Path, trees: set[Path]) -> bool:
    """Whether it is below one of `trees`, with no hidden folder on the way."""
    shown = takewhile(lambda step: not step.name.startswith("."), (folder, *folder.parents))
    return any(step.parent in trees for step in shown)


def files_by_language(folder: Path) -> dict[str, str]:
    """Such as `train.en` and `de.txt`. Empty if the folder's text is laid out in another way."""
    files = [p for p in sorted(folder.iterdir()) if p.is_file() and not p.name.startswith(".")]
    pictures = {without_suffix(p.name) for p in files if is_media(p.name)}
    texts = [path for path in files if not is_media(path.name)]
    named = {path: lang for path in texts if (lang := _language_of(path.name))}
    # One of many captions may be in `cat.txt` or `tea_my.txt` by chance.
    sidecars = [path for path in texts if _is_txt(path)]
    if all(map(_is_txt, named)) and (
        any(without_suffix(path.stem) in pictures for path in named)
        or 2 * sum(p.stat().st_size for p in named) <= sum(p.stat().st_size for p in sidecars)
    ):
        return {}
    found: dict[str, str] = {}
    for path, lang in named.items():
        if found.setdefault(lang, path.name) != path.name:
            raise UserError(f"{folder} has two files in {lang}: {found[lang]} and {path.name}.")
    if others := [path.name for path in texts if path not in named]:
        warn(f"{folder}: passed over, for no language is in their names: {some_of(others)}.")
    return found


def _language_of(name: str) -> str | None:
    parts = name.split(".")[::-1]  # train.de, train_de.txt, captions-german.txt, pt_BR.txt
    ends = [part.rpartition(mark)[2] for part in parts for mark in ("/", "_", "-")]
    ends.sort(key=lambda end: len(end) == 3)  # `train.en.bak` is not in Bashkir
    return next(filter(None, map(find_language, ends)), None)


def _is_txt(path: Path) -> bool:
    return path.suffix.lower() == ".txt"


def read_sidecars(folder: Path, encoding: str) -> Table:
    """Each `.txt` file is one caption, of the picture or video that has its name."""
    names = [path.relative_to(folder) for path in visible_files(folder)]
    media = {without_suffix(n.as_posix()) for n in names if is_media(n.name)}
    texts = {name: name.with_suffix("").as_posix() for name in names if _is_txt(name)}
    if not texts:
        raise UserError(
            f"{folder} has no file named for its language, such as train.en or de.txt, and no "
            ".txt file for each picture. Name one file of captions instead."
        )
    beside = {name: item for name, item in texts.items() if without_suffix(item) in media}
    # Where captions lie beside pictures, the other files are notes or licences.
    captions = beside if 2 * len(beside) >= len(texts) else texts
    records = []
    for number, (name, item) in enumerate(captions.items(), 1):
        split = name.parts[0] if name.parts[1:] and SPLIT_NAME.fullmatch(name.parts[0]) else ""
        records.append(Record(number, [item, read_text(folder / name, encoding), split]))
    others = [name for name in texts if name not in captions]
    told = [f"{folder}: passed over, for no picture has their names: {some_of(others)}."]
    most_lines = (
        20 if len(records) > 3 else 2
    )  # of a caption, unless its picture shows that it is one
    long = [cells[0] for _, cells, _ in records if len(cells[1].strip().split("\n")) > most_lines]
    if long and not beside:
        raise UserError(
            f"{folder}: each .txt file would be one caption, but {long[0]}.txt has many lines. "
            "Name that file itself, or name the files for their languages, as en.txt."
        )
    header, roles = ["file", "caption", "split"], Roles([(1, None)], ids=[0], split=2)
    kind = "a .txt file for each caption"
    return Table(folder, kind, header, records, roles=roles, warnings=told if others else [])
