"""Pairing a file of predictions with files of references."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import UserError, some_of, warn
from ..reading.captions import in_language, read_captions, require_same_length
from ..reading.dataset import find_references, require_references
from ..reading.rows import ItemId


def pair_files(
    predictions: Path, references: Path | Sequence[Path], lang: str, encoding: str
) -> tuple[dict[ItemId, str], dict[ItemId, list[str]]]:
    """Files with ids are paired by id, and plain files line by line. All references are pooled."""
    guesses = in_language(read_captions(predictions, encoding), lang, predictions)
    paths = [references] if isinstance(references, Path) else references
    files = {path: in_language(read_captions(path, encoding), lang, path) for path in paths}
    for path, rows in files.items():
        if (rows[0].item is None) != (guesses[0].item is None):
            keyed, plain = (predictions, path) if rows[0].item is None else (path, predictions)
            raise UserError(f"{keyed} has ids, and {plain} has none to match them by.")
    if guesses[0].item is None:
        require_same_length({predictions: guesses, **files})
        described = {row.number for rows in files.values() for row in rows if row.text}
        guesses = [replace(r, item=r.number) for r in guesses if r.text or r.number in described]
        files = {path: [replace(r, item=r.number) for r in rows] for path, rows in files.items()}

    counts = Counter(str(row.item) for row in guesses)
    if repeated := [item for item, count in counts.items() if count > 1]:
        raise UserError(f"{predictions} has several captions for: {some_of(repeated)}. Keep one.")
    captions = {row.item: row.text for row in guesses if row.item is not None}
    pooled: dict[ItemId, list[str]] = {}
    for path, rows in files.items():  # one by one, as each may spell the ids in its own way
        matched = find_references(rows, list(captions), path)
        spellings = defaultdict(list)  # `42` and `42.jpg` are given the same list of references
        for item, texts in matched.items():
            spellings[id(texts)].append(item)
            pooled.setdefault(item, []).extend(texts)
        if twice := next((items for items in spellings.values() if len(items) > 1), None):
            raise UserError(f"{predictions} has several captions for: {some_of(twice)}. Keep one.")
        if (unscored := len({str(row.item) for row in rows if row.text}) - len(matched)) > 0:
            warn(f"{unscored:,} items of {path} have no prediction, and are left out.")
    require_references(pooled, list(captions), " with ".join(map(str, files)))
    return captions, {item: pooled[item] for item in captions}
