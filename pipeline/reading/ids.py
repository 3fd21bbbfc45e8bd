"""Matching the many spellings of one item: `42`, `"42"`, `images/000000000042.jpg`."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, TypeVar

from ..errors import UserError
from .rows import ItemId

IMAGE_TYPES = (
    "jpg",
    "jpeg",
    "jfif",
    "png",
    "webp",
    "avif",
    "heic",
    "heif",
    "gif",
    "bmp",
    "tif",
    "tiff",
)
VIDEO_TYPES = (
    "mp4",
    "m4v",
    "mov",
    "mkv",
    "webm",
    "avi",
    "mpg",
    "mpeg",
    "wmv",
    "flv",
    "ogv",
    "3gp",
    "mts",
)
MEDIA_SUFFIX = rf"\.(?i:{'|'.join(IMAGE_TYPES + VIDEO_TYPES)})"

T = TypeVar("T")


def without_suffix(name: str) -> str:
    return re.sub(MEDIA_SUFFIX + "$", "", name)


def _spellings(item: ItemId) -> tuple[str, str, str, str]:
    """From the strictest to the loosest: as given, no extension, no folder, the bare number."""
    exact = unicodedata.normalize("NFC", str(item)).strip().replace("\\", "/").removeprefix("./")
    path = without_suffix(exact)
    name = path.rsplit("/", 1)[-1]
    number = re.fullmatch(r"(?:COCO_[a-z]+\d{4}_)?0*(\d+)", name)
    return exact, path, name, number[1] if number else name


def bare_id(item: ItemId) -> str:
    """Without its folder, extension and leading zeros."""
    return _spellings(item)[-1]


class IdIndex(Generic[T]):
    def __init__(self, entries: Iterable[tuple[ItemId, T]], where: str) -> None:
        self.where = where
        self._levels: list[dict[str, dict[T, str]]] = [defaultdict(dict) for _ in range(4)]
        for item, value in entries:
            spellings = _spellings(item)
            for level, spelling in zip(self._levels, spellings, strict=True):
                level[spelling][value] = spellings[0]

    def find(self, item: ItemId) -> T | None:
        spellings = _spellings(item)
        for level, spelling in zip(self._levels, spellings, strict=True):
            found = {
                value: name
                for value, name in level.get(spelling, {}).items()
                if _folders_agree(name, spellings[0])
            }
            if len(found) > 1:
                raise UserError(
                    f"{self.where}: the id {item!r} could mean {' or '.join(found.values())}. "
                    "Give its folder and extension."
                )
            if found:
                return next(iter(found))
        return None


def _folders_agree(one: str, other: str) -> bool:
    """`cats/1.jpg` may be `1.jpg` or `photos/cats/1.jpg`, but never `dogs/1.jpg`."""
    ones, others = (name.split("/")[-2::-1] for name in (one, other))
    return all(a == b for a, b in zip(ones, others, strict=False))
