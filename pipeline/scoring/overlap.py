"""What an evaluation shares with its model's training: copied captions, and leaks."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .. import storage
from ..errors import some_of, warn
from ..languages import letters
from ..reading.ids import Index
from ..reading.rows import ItemId

LONG = 45  # bytes of letters. People often write the same shorter sentence for two pictures
SHORT = 12  # digits of a hash
# A metric, the percentage above which it is a leak, and what it is a percentage of.
LEAKS = (
    ("seen_items", 0, "of the scored items have an id that is also in the training data"),
    ("seen_references", 4, "of the long references are in the training text"),  # usually below 1
    ("seen_pictures", 0, "of the scored pictures are among the unlabelled ones"),
)


@dataclass(frozen=True)
class Seen:
    """What a model learnt from. It stays in the project, and out of the model's folder."""

    items: frozenset[str] = frozenset()
    sentences: frozenset[str] = frozenset()  # short hashes
    pictures: frozenset[str] = frozenset()  # short hashes of unlabelled files

    def and_also(self, items: Iterable[ItemId], texts: Mapping[str, Sequence[str]]) -> "Seen":
        keys = {_sentence_key(text) for lines in texts.values() for text in lines if text}
        ids = self.items | set(map(_item_key, items))
        return replace(self, items=ids, sentences=self.sentences | keys)

    def and_pictures(self, hashes: Iterable[str]) -> "Seen":
        return replace(self, pictures=self.pictures | {key[:SHORT] for key in hashes})

    def has(self, sentence: str) -> bool:
        return _sentence_key(sentence) in self.sentences

    def save(self, path: Path) -> str:
        """Returns the file's hash."""
        storage.save(path, "seen", **{key: sorted(found) for key, found in vars(self).items()})
        return storage.file_hash(path)

    @classmethod
    def load(cls, path: Path) -> "Seen":
        content = storage.load(path, "seen")
        return cls(*(frozenset(content.get(key, ())) for key in ("items", "sentences", "pictures")))


def overlap(
    seen: Seen, references: Mapping[ItemId, Sequence[str]], hashes: Mapping[ItemId, str], name: str
) -> dict[str, float]:
    """The percentages of `LEAKS` that apply, given the items' references and files' hashes."""
    checks = {}  # items, each with whether training saw it
    if references:
        ids = Index(seen.items)
        texts = [(item, text) for item, own in references.items() for text in own]
        long = [(item, text) for item, text in texts if len(letters(text).encode()) >= LONG]
        checks["seen_items"] = [(i, bool(ids.closest(_item_key(i))[1])) for i in references]
        checks["seen_references"] = [(item, seen.has(text)) for item, text in long]
    if seen.pictures:
        checks["seen_pictures"] = [(i, key[:SHORT] in seen.pictures) for i, key in hashes.items()]
    found: dict[str, float] = {"unlabelled": len(seen.pictures)} if seen.pictures else {}
    for key, checked in checks.items():
        shared = [item for item, known in checked if known]
        found[key] = max(round(100 * len(shared) / len(checked), 2), 0.01) if shared else 0.0
        for leak in leaks({key: found[key]}):
            warn(f"{name}: {leak} Take these out of training: {some_of([*dict.fromkeys(shared)])}.")
    return found


def leaks(metrics: Mapping[str, Any]) -> list[str]:
    return [
        f"{metrics[key]:g}% {meaning}. Such a leak makes scores too high."
        for key, usual, meaning in LEAKS
        if metrics.get(key, 0) > usual
    ]


def _item_key(item: ItemId) -> str:
    # Flickr8k adds Flickr's secret to a photograph's number, and Flickr30k and Multi30K do not.
    return re.sub(r"\b(\d+)_[0-9a-f]{10}\b", r"\1", str(item))


def _sentence_key(text: str) -> str:
    return storage.text_hash(letters(text))[:SHORT]
