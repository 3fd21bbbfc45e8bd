"""A data set: the media files to caption, and the references to score them against."""

import re
import sys
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..entries import NO_FILE, DatasetParams, ReferenceParams
from ..errors import UserError, some_of, warn
from ..storage import text_hash
from .captions import in_language, in_split, items_of, read_captions, read_line_ids, under_each_id
from .columns import Choice
from .folders import visible_files
from .ids import MEDIA_SUFFIX, IdIndex, is_address, without_suffix
from .rows import ItemId, Row, by_picture, has_items

ID_ADVICE = (
    "If another column names the pictures, give it as `id_column` in params.yaml, or to the "
    "file's option, such as --id-column or --references-id-column."
)


def media_files(folder: Path, quiet: bool = False) -> Iterator[Path]:
    """Every picture and video below a folder, in a fixed order, hidden files aside."""
    if not folder.is_dir():
        raise UserError(f"The media folder {folder} is missing.")
    found, others = False, Counter[str]()
    for path in visible_files(folder):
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
    stems = Counter(map(without_suffix, files))
    own_ids = {f: without_suffix(f) if stems[without_suffix(f)] == 1 else f for f in files}
    if params.ids == NO_FILE:
        return {item: file for file, item in own_ids.items()}

    index, path = IdIndex(((file, file) for file in files), params.ids), Path(params.ids)
    tried = []
    for captions in under_each_id(path, params.encoding, Choice.of(params), bool(params.lang)):
        rows = in_split(captions.rows, params.split, path)
        if params.lang:
            described = in_language(replace(captions, rows=rows), params.lang, path)
            rows = [row for row in described if row.text]
        if captions.other_ids and not captions.has_items:
            continue
        listed = items_of(rows)
        tried.append((listed, found := _match(listed, index, params.ids)))
        if found:
            break
    listed, found = tried[-1] if tried[-1][1] else tried[0]
    if missing := [name for item, name in listed.items() if item not in found]:
        fault = (
            f"{len(missing):,} of the {len(listed):,} items of {params.ids} are not in {folder}: "
            f"{some_of(missing)}."
        )
        if not found:
            raise UserError(f"{fault} Check that both are of the same data set. {ID_ADVICE}")
        if not params.skip_missing:
            raise UserError(f"{fault} Add the files, or set the data set's skip_missing to true.")
        warn(f"{fault} They are left out.")
    return {own_ids[file] if is_address(item) else item: file for item, file in found.items()}


def _match(listed: dict[ItemId, ItemId], files: IdIndex[str], where: str) -> dict[ItemId, str]:
    """Two addresses may end in one name, so a file must lead back to the address that found it."""
    found = {item: file for item, name in listed.items() if (file := files.find(name))}
    addresses = IdIndex(((name, item) for item, name in listed.items() if is_address(name)), where)
    return {
        item: file
        for item, file in found.items()
        if not is_address(listed[item]) or addresses.find(file) == item
    }


def read_references(params: ReferenceParams, items: Sequence[ItemId]) -> dict[ItemId, list[str]]:
    if params.path == NO_FILE:
        return {}
    root, choice = Path(params.path), Choice.of(params)
    paths = [root / name for name in params.files] or [root]
    if params.ids:  # plain files, whose lines match those of a list of ids
        files = {
            path: in_language(read_captions(path, params.encoding, choice), params.lang, path)
            for path in paths
        }
        ids = read_line_ids(root / params.ids, files, params.encoding)
        rows = [replace(r, item=i.text) for x in files.values() for r, i in zip(x, ids, strict=False)]
    else:
        rows = [
            row
            for path in paths
            for row in rows_about(items, path, params.lang, params.encoding, choice)
        ]
    found = find_references(rows, items, root)
    require_references(found, items, str(root))
    return found


def rows_about(
    items: Sequence[ItemId], path: Path, lang: str, encoding: str, choice: Choice
) -> list[Row]:
    """A file's rows in one language, under the first column of ids that names any of `items`."""
    tried = []
    for captions in under_each_id(path, encoding, choice):
        tried.append(rows := in_language(captions, lang, path))
        if not tried[1:] and not captions.other_ids:
            break
        ids = {row.item for row in by_picture(rows) if row.item is not None}
        index = IdIndex(((item, str(item)) for item in ids), str(path))
        if any(index.find(item) is not None for item in items):
            return rows
    return next(filter(has_items, tried), tried[0])


def find_references(
    rows: Sequence[Row], items: Sequence[ItemId], path: Path
) -> dict[ItemId, list[str]]:
    """The references of those of `items` that have any."""
    texts: dict[ItemId, list[str]] = {}
    for row in by_picture(rows):
        if row.item is not None and row.text:
            texts.setdefault(row.item, []).append(row.text)
    if not texts:
        raise UserError(
            f"{path} does not say which picture each caption describes. "
            f"Give a table with `image` and `caption` columns, or an annotation file. {ID_ADVICE}"
        )
    if nameless := [row.text for row in rows if row.item is None and row.text]:
        warn(f"{path}: {len(nameless):,} captions have no id, and are left out: {nameless[0]!r:.60}.")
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
