"""Whether an evaluation's pictures were described in the training text, which flatters a score."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .. import storage
from ..errors import some_of, warn
from ..languages import letters
from ..reading.ids import bare_id
from ..reading.rows import ItemId

LONG = 45  # bytes of letters. People often write the same shorter sentence for two pictures
SHORT = 12  # digits of a hash
UNUSUAL = 4.0  # percent of the long references; official splits have up to 1


@dataclass(frozen=True)
class Seen:
    """What a model learnt from. It stays in the project, and out of the model's folder."""

    items: frozenset[str] = frozenset()
    sentences: frozenset[str] = frozenset()  # short hashes
    pictures: frozenset[str] = frozenset()  # short hashes of unlabelled files

    def and_also(self, items: Iterable[ItemId], texts: Mapping[str, Sequence[str]]) -> "Seen":
        keys = {key for lines in texts.values() for text in lines if (key := _sentence_key(text))}
        ids = self.items | set(map(_item_key, items))
        return replace(self, items=ids, sentences=self.sentences | keys)

    def and_pictures(self, hashes: Iterable[str]) -> "Seen":
        return replace(self, pictures=self.pictures | {key[:SHORT] for key in hashes})

    def save(self, path: Path) -> str:
        """Returns the file's hash."""
        storage.save(path, "seen", **{key: sorted(found) for key, found in vars(self).items()})
        return storage.file_hash(path)

    @classmethod
    def load(cls, path: Path) -> "Seen":
        content = storage.load(path, "seen")
        return cls(*(frozenset(content.get(key, ())) for key in ("items", "sentences", "pictures")))


def overlap(seen: Seen, references: Mapping[ItemId, Sequence[str]], name: str) -> dict[str, float]:
    """The percentages of items and of long references that training saw. Warns of either."""
    shared = [item for item in references if _item_key(item) in seen.items]
    keys = [key for texts in references.values() for text in texts if (key := _sentence_key(text))]
    share = 100 * sum(key in seen.sentences for key in keys) / max(len(keys), 1)
    remedy = "If it describes these very pictures, the scores are too high: take them out of it."
    if shared:
        warn(
            f"{name}: {len(shared):,} of {len(references):,} ids also occur in the training text "
            f"({some_of(shared)}). {remedy}"
        )
    if share > UNUSUAL:
        warn(f"{name}: {share:.0f}% of the long references are in the training text. {remedy}")
    items = 100 * len(shared) / len(references)
    return {"seen_items": round(items, 2), "seen_references": round(share, 2)}


def picture_overlap(seen: Seen, hashes: Sequence[str], name: str) -> dict[str, float]:
    """How many unlabelled pictures a model saw, and the percentage of `hashes` among them."""
    if shared := sum(key[:SHORT] in seen.pictures for key in hashes):
        warn(
            f"{name}: {shared:,} of {len(hashes):,} files were also among the model's unlabelled "
            "pictures. That is fine for captioning them, but their score may be too high."
        )
    return {"unlabelled": len(seen.pictures), "seen_pictures": round(100 * shared / len(hashes), 2)}


def _item_key(item: ItemId) -> str:
    # Flickr8k adds Flickr's secret to a photograph's number, and Flickr30k and Multi30K do not.
    return re.sub(r"^(\d+)_[0-9a-f]{10}$", r"\1", bare_id(item))


def _sentence_key(text: str) -> str | None:
    plain = letters(text)
    return storage.text_hash(plain)[:SHORT] if len(plain.encode()) >= LONG else None
