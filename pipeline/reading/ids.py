"""Matching the many spellings of one item: `42`, `"42"`, `images/000000000042.jpg`."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Generic, TypeVar
from urllib.parse import unquote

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
    "m2ts",
    "ts",
)
MEDIA_SUFFIX = rf"\.(?i:{'|'.join(IMAGE_TYPES + VIDEO_TYPES)})"

_ADDRESS = re.compile(r"(?:https?:)?//[^/]+\.[^/]+/|https?://", re.IGNORECASE)

T = TypeVar("T")


def is_address(item: ItemId) -> bool:
    return bool(_ADDRESS.match(str(item)))


def names_in(cell: str) -> list[str]:
    """The pictures that a cell lists. An address loses its query, as in `shirt.jpg?v=17`."""
    cell = cell.strip()
    if is_address(cell):
        addresses = re.split(r"[\s,;|]+(?=https?://)", cell.rstrip(",;| "))
        return [re.sub(rf"({MEDIA_SUFFIX})[?#].*", r"\1", address) for address in addresses]
    names = [name.strip() for name in re.split(r"[,;|\n]", cell)]
    if len(names) > 1 and all(map(is_media, names)):
        return names
    return [cell] if cell else []


def without_suffix(name: str) -> str:
    return re.sub(MEDIA_SUFFIX + "$", "", name)


def is_media(name: str) -> bool:
    return without_suffix(name) != name


def _spellings(item: ItemId) -> tuple[str, str, str, str]:
    """From the strictest to the loosest: as given, no extension, no folder, the bare number."""
    given = unquote(names_in(str(item))[0]) if is_address(item) else str(item)
    exact = unicodedata.normalize("NFC", given).strip().replace("\\", "/").removeprefix("./")
    path = without_suffix(exact)
    name = path.rsplit("/", 1)[-1]
    number = re.fullmatch(r"(?:COCO_[a-z]+\d{4}_)?0*(\d+)", name)
    return exact, path, name, number[1] if number else name


def bare_id(item: ItemId) -> str:
    """Without its folder, extension and leading zeros."""
    return _spellings(item)[-1]


class IdIndex(Generic[T]):
    """`cats/1.jpg` may be `1.jpg` or `photos/cats/1.jpg`, but never `dogs/1.jpg`.

    A download seldom keeps the folders of its address, so there the name alone may decide.
    """

    def __init__(self, entries: Iterable[tuple[ItemId, T]], where: str) -> None:
        self.where = where
        self._entries = [(_spellings(item), value) for item, value in entries]
        self._levels: list[_Level[T]] = []  # each is built when a search first gets so far

    def find(self, item: ItemId) -> T | None:
        spellings = _spellings(item)
        for number, spelling in enumerate(spellings):
            if number == len(self._levels):
                self._levels.append(_Level(self._entries, number))
            found = self._levels[number].matches(spelling, _folders(spellings[0]))
            if len(found) > 1:
                names = " or ".join(list(found.values())[:5]) + " or others" * (len(found) > 5)
                raise UserError(
                    f"{self.where}: the id {item!r} could mean {names}. "
                    "Give its folder and extension."
                )
            if found:
                return next(iter(found))
        namesakes = self._by_name.get(unquote(spellings[2]), {})
        if len(namesakes) == 1:
            ((value, name),) = namesakes.items()
            return value if is_address(item) != is_address(name) else None
        return None

    @cached_property
    def _by_name(self) -> dict[str, dict[T, str]]:
        found: dict[str, dict[T, str]] = defaultdict(dict)
        for spellings, value in self._entries:
            found[unquote(spellings[2])][value] = spellings[0]
        return found


class _Level(Generic[T]):
    """The entries under one spelling and their folders, so that files of one name stay apart."""

    def __init__(self, entries: Iterable[tuple[tuple[str, ...], T]], number: int) -> None:
        self._in: dict[tuple[str, ...], dict[T, str]] = defaultdict(dict)  # just these folders
        self._ending: dict[tuple[str, ...], dict[T, str]] = defaultdict(dict)  # these, and more
        for spellings, value in entries:
            key = (spellings[number], *_folders(spellings[0]))
            self._in[key][value] = spellings[0]
            for length in range(1, len(key)):
                self._ending[key[:length]][value] = spellings[0]

    def matches(self, spelling: str, folders: list[str]) -> dict[T, str]:
        """Each value with its name."""
        key, found = (spelling, *folders), {}
        for length in range(1, len(key) + 1):
            found.update(self._in.get(key[:length], {}))
        return found | self._ending.get(key, {})


def _folders(name: str) -> list[str]:
    """The innermost first."""
    return name.split("/")[-2::-1]
