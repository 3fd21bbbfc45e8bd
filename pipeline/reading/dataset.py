"""A data set: the media files to caption, and the references to score them against."""

import sys
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from ..entries import NO_FILE, DatasetParams, ReferenceParams
from ..errors import UserError, some_of
from ..storage import text_hash
from .captions import in_language, in_split, items_of, read_captions, read_line_ids
from .columns import Choice
from .folders import visible_files
from .ids import is_address, is_media, match, without_suffix
from .rows import ItemId, Row, by_picture

ID_ADVICE = (
    "If another column names the pictures, give it as `id_column` in params.yaml, or to the "
    "file's option, such as --id-column or --references-id-column."
)


def media_files(folder: Path, quiet: bool = False) -> Iterator[Path]:
    """Every picture and video below a folder, in a fixed order, hidden files aside."""
    if not folder.is_dir():
        raise UserError(f"The media folder {folder} is missing.")
    found, others = False, []
    for path in visible_files(folder):
        if is_media(path.name):
            found = True
            yield path
        else:
            others.append(path)
    if not found:
        raise UserError(f"The folder {folder} holds no pictures or videos.{passed_over(others)}")
    if others and not quiet:
        print(f"{folder}:{passed_over(others)}", file=sys.stderr)


def files_in(places: Iterable[str | PathLike[str]]) -> list[Path]:
    """The files among `places`, and the pictures and videos below the folders."""
    paths = map(Path, places)
    return [f for path in paths for f in (media_files(path, True) if path.is_dir() else [path])]


def passed_over(files: Sequence[Path]) -> str:
    """A sentence to append, on these files that are no pictures or videos."""
    types = Counter(path.suffix.lower() or "no extension" for path in files)
    kinds = some_of([f"{kind} {count:,}" for kind, count in types.most_common()])
    return f" Passed over for their type: {len(files):,} ({kinds})." if files else ""


def list_dataset(params: DatasetParams, quiet: bool = False) -> dict[ItemId, str]:
    """Each item's id, and its file's path within the media folder."""
    found = _find_items(params, quiet)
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


def _find_items(params: DatasetParams, quiet: bool) -> dict[ItemId, str]:
    folder = Path(params.media)
    files = [path.relative_to(folder).as_posix() for path in media_files(folder, quiet)]
    if garbled := [file for file in files if file.encode(errors="ignore").decode() != file]:
        raise UserError(f"{folder}: the name {garbled[0]!r} is not UTF-8. Rename the file.")
    stems = Counter(map(without_suffix, files))
    own_ids = {f: without_suffix(f) if stems[without_suffix(f)] == 1 else f for f in files}
    if params.ids == NO_FILE:
        return {item: file for file, item in own_ids.items()}

    path = Path(params.ids)
    captions = read_captions(path, params.encoding, Choice.of(params), bool(params.lang), files)
    rows = captions.rows
    if params.lang:
        rows = [row for row in in_language(captions, params.lang, path) if row.text]
    listed = items_of(in_split(rows, params.split, path))
    matches = match(listed.values(), files)
    found = {item: matches.files[name] for item, name in listed.items() if name in matches.files}
    if missing := [name for item, name in listed.items() if item not in found]:
        count = f"{len(missing):,} of the {len(listed):,} items of {path}"
        fault = f"{count} are not in {folder}: {some_of(missing)}."
        if not (found and params.skip_missing):
            doubts = f" {matches.advice}" if matches.doubts else ""
            some = "Add the files, or set the data set's skip_missing to true."
            none = f"Check that both are of the same data set. {ID_ADVICE}"
            raise UserError(f"{fault}{doubts} {some if found else none}")
        matches.warn(path)
        if not quiet:
            print(f"{fault} They are left out.", file=sys.stderr)
    return {own_ids[file] if is_address(item) else item: file for item, file in found.items()}


def read_references(
    params: ReferenceParams, items: Sequence[ItemId], sample: Sequence[ItemId] = ()
) -> dict[ItemId, list[str]]:
    """Of all `items`, or of a `sample`. The others then still compete for the rows."""
    if params.path == NO_FILE:
        return {}
    root, choice = Path(params.path), Choice.of(params)
    paths = [root / name for name in params.files] or [root]
    named = None if params.ids else items
    files = {x: rows_about(named, x, params.lang, params.encoding, choice) for x in paths}
    rows = [row for own in files.values() for row in own]
    if params.ids:  # plain files, whose lines match those of a list of ids
        ids = read_line_ids(root / params.ids, files, params.encoding)
        rows = [replace(row, item=ids.get(row.number)) for row in rows]
    found = find_references(rows, items, root)
    require_references(found, sample or items, str(root))
    return {item: found[item] for item in sample or items}


def rows_about(
    items: Sequence[ItemId] | None, path: Path, lang: str, encoding: str, choice: Choice
) -> list[Row]:
    """A file's rows in one language, under the first column of ids that names any of `items`."""
    return in_language(read_captions(path, encoding, choice, files=items), lang, path)


def rows_with_pictures(path: Path, encoding: str, choice: Choice, folder: Path) -> list[Row]:
    """Those that describe a file in the folder."""
    files = [f.relative_to(folder).as_posix() for f in media_files(folder, quiet=True)]
    rows = [row for row in read_captions(path, encoding, choice, files=files).rows if row.text]
    found = match((name for row in rows for name in row.pictures), files).files
    return [row for row in rows if not found.keys().isdisjoint(row.pictures)]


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
    if nameless := sum(row.item is None for row in rows if row.text):  # usual in a catalogue
        print(f"{path}: {nameless:,} captions name no picture, and are left out.", file=sys.stderr)
    matches = match(texts, items)
    matches.warn(path)
    found: dict[ItemId, list[str]] = {}
    for name, item in matches.files.items():
        found.setdefault(item, []).extend(texts[name])
    return {item: found[item] for item in items if item in found}


def require_references(found: Container[ItemId], items: Sequence[ItemId], path: str) -> None:
    if missing := [item for item in items if item not in found]:
        raise UserError(
            f"{path} has no reference for {len(missing):,} of {len(items):,} items: "
            f"{some_of(missing)}. Check that both are of the same data set and split."
        )
