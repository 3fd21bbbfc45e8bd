"""A data set: the media files to caption, and the references to score them against."""

import os
import re
import sys
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from ..entries import NO_FILE, DatasetParams, ReferenceParams
from ..errors import UserError, some_of, warn
from ..storage import text_hash
from .captions import in_language, read_captions, read_items, read_line_ids
from .ids import MEDIA_SUFFIX, IdIndex, without_suffix
from .rows import ItemId, Row


def media_files(folder: Path, quiet: bool = False) -> Iterator[Path]:
    """Every picture and video below a folder, in a fixed order, hidden files aside."""
    if not folder.is_dir():
        raise UserError(f"The media folder {folder} is missing.")
    found, others = False, Counter[str]()
    for path in _visible_files(folder):
        if re.search(MEDIA_SUFFIX + "$", path.name):
            found = True
            yield path
        else:
            others[path.suffix.lower() or "no extension"] += 1
    kinds = some_of([f"{kind} {count:,}" for kind, count in others.most_common()])
    passed = f" Passed over for their type: {others.total():,} ({kinds})." if others else ""
    if not found:
        raise UserError(f"The folder {folder} holds no pictures or videos.{passed}")
    if others and not quiet:
        print(f"{folder}:{passed}", file=sys.stderr)


def _visible_files(folder: Path) -> Iterator[Path]:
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


def list_dataset(params: DatasetParams) -> dict[ItemId, str]:
    """Each item's id, and its file's path within the media folder."""
    found = _find_items(params)
    chosen = sample_items(list(found), params.seed, params.limit, params.offset)
    if not chosen:
        raise UserError(
            f"{params.media} has {len(found):,} of the data set's items, and its offset passes "
            f"over {params.offset:,}. Lower the offset."
        )
    if params.expected:
        print(
            f"{params.media}: found {len(found):,} items and took {len(chosen):,}; "
            f"the published split has {params.expected:,}.",
            file=sys.stderr,
        )
    return {item: found[item] for item in chosen}


def sample_items(
    items: Sequence[ItemId], seed: int, limit: int | None, offset: int = 0
) -> list[ItemId]:
    """By hash, in the given order. A larger sample of the same seed holds the smaller one."""
    chosen = set(sorted(items, key=lambda item: text_hash(f"{seed} {item}"))[offset:][:limit])
    return [item for item in items if item in chosen]


def _find_items(params: DatasetParams) -> dict[ItemId, str]:
    folder = Path(params.media)
    files = [path.relative_to(folder).as_posix() for path in media_files(folder)]
    if garbled := [file for file in files if file.encode(errors="ignore").decode() != file]:
        raise UserError(f"{folder}: the name {garbled[0]!r} is not UTF-8. Rename the file.")
    if params.ids == NO_FILE:
        stems = Counter(map(without_suffix, files))
        return {without_suffix(f) if stems[without_suffix(f)] == 1 else f: f for f in files}

    index = IdIndex(((file, file) for file in files), params.ids)
    listed = read_items(Path(params.ids), params.split, params.encoding)
    found = {item: file for item, name in listed.items() if (file := index.find(name))}
    if missing := [name for item, name in listed.items() if item not in found]:
        fault = (
            f"{len(missing):,} of the {len(listed):,} items of {params.ids} are not in {folder}: "
            f"{some_of(missing)}."
        )
        if not found:
            raise UserError(f"{fault} Check that both are of the same data set.")
        if not params.skip_missing:
            raise UserError(f"{fault} Add the files, or set the data set's skip_missing to true.")
        warn(f"{fault} They are left out.")
    return found


def read_references(params: ReferenceParams, items: Sequence[ItemId]) -> dict[ItemId, list[str]]:
    if params.path == NO_FILE:
        return {}
    root = Path(params.path)
    files = {
        path: in_language(read_captions(path, params.encoding), params.lang, path)
        for path in [root / name for name in params.files] or [root]
    }
    if params.ids:  # plain files, whose lines match those of a list of ids
        ids = read_line_ids(root / params.ids, files, params.encoding)
        for path, rows in files.items():
            files[path] = [replace(r, item=i.text) for r, i in zip(rows, ids, strict=False)]
    found = find_references([row for rows in files.values() for row in rows], items, root)
    require_references(found, items, str(root))
    return found


def find_references(
    rows: Sequence[Row], items: Sequence[ItemId], path: Path
) -> dict[ItemId, list[str]]:
    """The references of those of `items` that have any."""
    texts: dict[ItemId, list[str]] = {}
    for row in rows:
        if row.item is not None and row.text:
            texts.setdefault(row.item, []).append(row.text)
    if not texts:
        raise UserError(
            f"{path} does not say which picture each caption describes. "
            "Give a table with `image` and `caption` columns, or an annotation file."
        )
    index = IdIndex(((item, str(item)) for item in texts), str(path))
    merged: dict[str, list[str]] = {}  # 42 and "42" are one item
    for item, captions in texts.items():
        merged.setdefault(str(item), []).extend(captions)
    return {item: merged[key] for item in items if (key := index.find(item)) is not None}


def require_references(found: Container[ItemId], items: Sequence[ItemId], path: str) -> None:
    if missing := [item for item in items if item not in found]:
        raise UserError(
            f"{path} has no reference for {len(missing):,} of {len(items):,} items: "
            f"{some_of(missing)}. Check that both are of the same data set and split."
        )
