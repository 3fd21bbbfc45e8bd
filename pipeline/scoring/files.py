"""Pairing a file of predictions with a file of references."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from ..errors import UserError, some_of, warn
from ..reading.captions import in_language, read_captions, require_same_length
from ..reading.dataset import match_references
from ..reading.rows import ItemId


def pair_files(
    predictions: Path, references: Path, lang: str, encoding: str
) -> tuple[dict[ItemId, str], dict[ItemId, list[str]]]:
    """Files with ids are paired by id, and two plain files line by line."""
    guesses, truth = (
        in_language(read_captions(path, encoding), lang, path) for path in (predictions, references)
    )
    if guesses[0].item is None:
        if truth[0].item is not None:
            raise UserError(f"{references} has ids, and {predictions} has none to match them by.")
        require_same_length({predictions: guesses, references: truth})
        described = {row.number for row in truth if row.text}
        guesses = [replace(r, item=r.number) for r in guesses if r.text or r.number in described]
        truth = [replace(row, item=row.number) for row in truth]

    counts = Counter(str(row.item) for row in guesses)
    if repeated := [item for item, count in counts.items() if count > 1]:
        raise UserError(f"{predictions} has several captions for: {some_of(repeated)}. Keep one.")
    captions = {row.item: row.text for row in guesses if row.item is not None}
    matched = match_references(truth, list(captions), references)
    spellings = defaultdict(list)  # `42` and `42.jpg` are given the same list of references
    for item, texts in matched.items():
        spellings[id(texts)].append(item)
    if twice := next((items for items in spellings.values() if len(items) > 1), None):
        raise UserError(f"{predictions} has several captions for: {some_of(twice)}. Keep one.")
    if (unscored := len({str(row.item) for row in truth if row.text}) - len(captions)) > 0:
        warn(f"{unscored:,} items of {references} have no prediction, and are left out.")
    return captions, matched
