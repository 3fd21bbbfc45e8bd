"""Pairing a file of predictions with files of references."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..entries import Splits
from ..errors import UserError, some_of, warn
from ..reading.captions import NO_CHOICE, in_split, require_same_length
from ..reading.columns import Choice
from ..reading.dataset import find_references, require_references, rows_about
from ..reading.rows import ItemId, Row, by_picture, has_items


def pair_files(
    predictions: Path,
    references: Path | Sequence[Path],
    lang: str,
    encoding: str,
    choices: tuple[Choice, Choice] = (NO_CHOICE, NO_CHOICE),
    split: Splits = None,
) -> tuple[dict[ItemId, str], dict[ItemId, list[str]]]:
    """Files with ids are paired by id, and plain files line by line. All references are pooled.

    `choices` are the columns of the predictions and of the references, and `split` the references'.
    """
    guesses = rows_about([], predictions, lang, encoding, choices[0])  # under a shop's key too
    items = [row.item for row in guesses if row.item is not None] or None
    files = {
        path: in_split(rows_about(items, path, lang, encoding, choices[1]), split, path)
        for path in ([references] if isinstance(references, Path) else references)
    }
    if items and not any(map(has_items, files.values())):
        guesses = rows_about(None, predictions, lang, encoding, choices[0])
    for path, rows in files.items():
        if has_items(rows) != has_items(guesses):
            keyed, plain = (path, predictions) if has_items(rows) else (predictions, path)
            raise UserError(f"{keyed} has ids, and {plain} has none to match them by.")
    if not has_items(guesses):
        guesses, files = _by_line(predictions, guesses, files, split)
    if nameless := [row.text for row in guesses if row.item is None and row.text]:
        raise UserError(f"{predictions}: the id of {nameless[0]!r:.60} is empty. Fill it in.")
    guesses = [row for row in by_picture(guesses) if row.item is not None]

    counts = Counter(str(row.item) for row in guesses)
    if repeated := [item for item, count in counts.items() if count > 1]:
        raise UserError(f"{predictions} has several captions for: {some_of(repeated)}. Keep one.")
    captions = {row.item: row.text for row in guesses if row.item is not None}
    pooled: dict[ItemId, list[str]] = defaultdict(list)
    for path, rows in files.items():  # one by one, as each may spell the ids in its own way
        matched = find_references(rows, list(captions), path)
        for item, texts in matched.items():
            pooled[item] += texts
        described = {str(row.item) for row in by_picture(rows) if row.text and row.item is not None}
        if (unscored := len(described) - len(matched)) > 0:
            warn(f"{unscored:,} items of {path} have no prediction, and are left out.")
    if split and pooled and (others := len(captions) - len(pooled)):
        warn(f"{others:,} predictions have no reference in the split {split}, and are left out.")
        captions = {item: text for item, text in captions.items() if item in pooled}
    require_references(pooled, list(captions), " with ".join(map(str, files)))
    return captions, {item: pooled[item] for item in captions}


def _by_line(
    predictions: Path, guesses: list[Row], files: dict[Path, list[Row]], split: Splits
) -> tuple[list[Row], dict[Path, list[Row]]]:
    """The same rows, with their lines as their ids. Those of a split are counted from its first."""
    if split:
        for path, rows in files.items():
            lines = {n: i for i, n in enumerate(dict.fromkeys(row.number for row in rows), 1)}
            files[path] = [replace(row, number=lines[row.number]) for row in rows]
    require_same_length({predictions: guesses, **files})
    described = {row.number for rows in files.values() for row in rows if row.text}
    guesses = [replace(r, item=r.number) for r in guesses if r.text or r.number in described]
    return guesses, {
        path: [replace(r, item=r.number) for r in rows] for path, rows in files.items()
    }
