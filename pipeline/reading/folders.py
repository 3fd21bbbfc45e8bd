"""The files in a folder, and the two ways in which text is laid out there."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import filterfalse, takewhile
from pathlib import Path

import regex

from ..errors import UserError, some_of, warn
from ..languages import find_language
from .header import SPLIT_NAME
from .ids import is_media, without_suffix
from .table import Roles, Table, table_of
from .text_file import read_text, split_lines

Sidecars = dict[str, Path]  # by their items' names
SIDECARS = (".txt", ".caption")  # in order of preference
# Beside hidden names: the thumbnails, bins and snapshots of a NAS, of Windows and of macOS.
_HIDDEN = re.compile(
    r"(?is)\..*|@eaDir|[#@]recycle|#snapshot|@Recently-Snapshot|\$RECYCLE\.BIN|__MACOSX"
    "|System Volume Information"
)
# A sentence that goes on in lower case after a line break, up to its full stop.
_WRAPPED = regex.compile(r"(?m)^\p{Lu}(?:.*[^.!?\n]\n(?=\p{Ll}))+.*[.!?]$")


def visible_files(folder: Path) -> Iterator[Path]:
    """Linked folders are followed, and no folder is read twice."""
    root = folder.resolve()
    trees = {root}  # those that are read whole
    for parent, folders, names in os.walk(folder, followlinks=True):
        here, kept = Path(parent).resolve(), []
        for name in sorted(filterfalse(_HIDDEN.fullmatch, folders)):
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
    shown = takewhile(lambda step: not _HIDDEN.fullmatch(step.name), (folder, *folder.parents))
    return any(step.parent in trees for step in shown)


def files_by_language(folder: Path) -> dict[str, str]:
    """Such as `train.en` and `de.txt`. Empty if the folder's text is laid out in another way."""
    files = [p for p in sorted(folder.iterdir()) if p.is_file() and not p.name.startswith(".")]
    pictures = {without_suffix(p.name) for p in files if is_media(p.name)}
    texts = [path for path in files if without_suffix(path.stem) not in pictures]
    named = {path: lang for path in texts if (lang := _language_of(path.name))}
    # One of many captions may be in `cat.txt` or `tea_my.txt` by chance.
    sizes = {p: p.stat().st_size for p in files if p.suffix.lower() in (*SIDECARS, ".json")}
    if named.keys() <= sizes.keys() and 2 * sum(sizes[x] for x in named) <= sum(sizes.values()):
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


def sidecars_in(names: Sequence[Path]) -> tuple[Sidecars, Sidecars]:
    """The text files, and those of them that lie beside their pictures."""
    media = {without_suffix(name.as_posix()) for name in names if is_media(name.name)}
    texts = [name for kind in SIDECARS[::-1] for name in names if name.suffix.lower() == kind]
    items = {name.with_suffix("").as_posix(): name for name in texts}
    return items, {item: name for item, name in items.items() if without_suffix(item) in media}


def read_sidecars(folder: Path, texts: Sidecars, beside: Sidecars, encoding: str) -> Table:
    """Each line of a text file is a caption of the picture or video that has the file's name."""
    # Where captions lie beside pictures, the other files are notes or licences.
    captions, records = beside if 2 * len(beside) >= len(texts) else texts, []
    for item, name in captions.items():
        text = "\n".join(map(str.strip, split_lines(read_text(folder / name, encoding))))
        text = _WRAPPED.sub(lambda sentence: sentence[0].replace("\n", " "), text)
        lines = [*filter(None, text.split("\n"))]
        if not beside and len(lines) > (20 if len(captions) > 3 else 2):
            raise UserError(
                f"{folder}: each text file would describe one picture, but {name} has many lines. "
                "Name that file itself, or name the files for their languages, as en.txt."
            )
        records.append({"file": item, "caption": lines, "split": split_of(name)})
    if others := [name for item, name in texts.items() if item not in captions]:
        warn(f"{folder}: passed over, for no picture has their names: {some_of(others)}.")
    roles = Roles([(1, None)], ids=[0], split=2)
    return table_of(folder, "a text file for each picture", records, roles)


def split_of(name: Path) -> str:
    """The split that a file's outermost folder is named for, if any."""
    return name.parts[0] if name.parts[1:] and SPLIT_NAME.fullmatch(name.parts[0]) else ""
