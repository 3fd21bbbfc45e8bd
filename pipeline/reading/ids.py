"""Which file a name means, among its many spellings: `42`, `"42"`, `images/000000000042.jpg`."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Generic, NamedTuple, TypeVar
from urllib.parse import unquote

from ..errors import warn
from .rows import ItemId

IMAGE_TYPES = (
    "jpg", "jpeg", "jfif", "png", "webp", "avif", "heic", "heif", "hif", "gif", "bmp", "tif",
    "tiff",
)  # fmt: skip
VIDEO_TYPES = (
    "mp4", "m4v", "mov", "mkv", "webm", "avi", "mpg", "mpeg", "wmv", "flv", "ogv", "3gp", "mts",
    "m2ts", "ts",
)  # fmt: skip
MEDIA_SUFFIX = rf"\.(?i:{'|'.join(IMAGE_TYPES + VIDEO_TYPES)})"

_ADDRESS = re.compile(r"(?:https?:)?//[^/]+\.[^/]+/|https?://", re.IGNORECASE)
_DOCUMENT = re.compile(r"\.[a-z]\w{1,3}$", re.IGNORECASE)  # as in `care-sheet.pdf`

N = TypeVar("N", bound=ItemId)
F = TypeVar("F", bound=ItemId)


def is_address(item: ItemId) -> bool:
    return bool(_ADDRESS.match(str(item)))


def names_in(cell: str) -> list[str]:
    """The pictures that a cell lists. An address loses its query, as in `shirt.jpg?v=17`."""
    cell = cell.strip()
    if is_address(cell):
        addresses = re.split(r"[\s,;|]+(?=https?://)", cell.rstrip(",;| "))
        return [re.sub(rf"({MEDIA_SUFFIX})[?#].*", r"\1", address) for address in addresses]
    names = [name.strip() for name in re.split(r"[,;|\n]", cell) if name.strip()]
    pictures = [name for name in names if is_media(name)]
    if pictures and all(is_media(name) or _DOCUMENT.search(name) for name in names):
        return pictures
    return [cell] if cell else []


def without_suffix(name: str) -> str:
    return re.sub(MEDIA_SUFFIX + "$", "", name)


def is_media(name: str) -> bool:
    return without_suffix(name) != name


def bare_id(item: ItemId) -> str:
    """Without its folder, extension and leading zeros."""
    return _parse(item).bare


class _Name(NamedTuple):
    folders: tuple[str, ...]  # the innermost first
    file: str
    stem: str
    bare: str
    remote: bool

    def key(self, depth: int) -> str:
        return "/".join([self.bare, *self.folders[:depth]]).casefold()


def _parse(item: ItemId) -> _Name:
    remote = is_address(item)
    given = unquote(names_in(str(item))[0]) if remote else str(item)
    path = unicodedata.normalize("NFC", given).strip().replace("\\", "/")
    *folders, file = re.sub(r"^(\.{0,2}/)+", "", path).split("/")
    stem = without_suffix(file)
    number = re.fullmatch(r"(?:COCO_[a-z]+\d{4}_)?0*(\d+)", stem)
    # A download may keep the escapes of its address, as in `red%20cap.jpg`.
    bare = number[1] if number else unquote(stem)
    return _Name(tuple(reversed(folders)), file, stem, bare, remote)


class Distance(NamedTuple):
    """Between a name and a file, the weightiest difference first."""

    loose: bool = False  # it is not the file's own path
    depth: int = 0  # minus the number of folders in common
    spelling: int = 0
    partial: bool = False  # one has more folders


class Index(Generic[F]):
    """`cats/1.jpg` may be `1.jpg` or `photos/cats/1.jpg`, but never `dogs/1.jpg`.

    A download seldom keeps the folders of its address, so there they may differ. Where all the
    files lie below a `root`, a path from there is as good as a whole one.
    """

    def __init__(self, files: Iterable[F], root: str = "") -> None:
        self._root = _parse(f"{root}/.").folders if root else ()
        self._groups: dict[str, list[tuple[F, _Name]]] = defaultdict(list)
        for file in dict.fromkeys(files):
            name = _parse(file)
            for depth in range(len(name.folders) + 1):
                self._groups[name.key(depth)].append((file, name))
        # Remembered, so that a thousand names which end in `front.jpg` search its group once.
        self._search = cache(self._closest_in_group)

    def closest(self, item: ItemId) -> tuple[Distance, list[F]]:
        name = _parse(item)
        for depth in range(len(name.folders), -1, -1):
            end = name._replace(folders=name.folders[:depth])
            if found := self._search(end, cut=end != name):
                return found
        return Distance(), []

    def _closest_in_group(self, name: _Name, cut: bool) -> tuple[Distance, list[F]] | None:
        """Among the files in these innermost folders. A name that was `cut` had more."""
        found, depth = defaultdict(list), len(name.folders)
        for file, other in self._groups.get(name.key(depth), []):
            outer = other.folders[depth:]
            if cut and outer and name.remote == other.remote:
                continue
            whole, spelling = not cut and outer in ((), self._root), _spelling(name, other)
            loose = Distance(True, -depth, spelling, not whole)
            found[Distance() if whole and not spelling else loose].append(file)
        return min(found.items(), default=None)


def _spelling(one: _Name, other: _Name) -> int:
    """The first of these likenesses that holds. If none does, only their numbers are equal."""
    same_folders = one.folders == other.folders[: len(one.folders)]
    likenesses = [
        same_folders and one.file == other.file,
        same_folders and (one.file == other.stem or one.stem == other.file),
        one.file.casefold() == other.file.casefold(),
        one.stem == other.stem,
        one.stem.casefold() == other.stem.casefold(),
    ]
    return [*likenesses, True].index(True)


@dataclass(frozen=True)
class Matches(Generic[N, F]):
    files: dict[N, F]  # by name; two names have one file only if they spell the same path
    contested: dict[N, list[F]]  # the names that fit several files, or one that another has
    doubts: list[str]  # a sentence for each ambiguity that leaves a file without a name

    def warn(self, where: object) -> None:
        if self.doubts:
            warn(f"{where}: what is ambiguous is left out. {self.advice}")

    @property
    def advice(self) -> str:
        more = f" There are {len(self.doubts) - 3:,} more such names." * (len(self.doubts) > 3)
        return f"{' '.join(self.doubts[:3])}{more} Give each its folder and extension."


def match(names: Iterable[N], files: Iterable[F], root: str = "") -> Matches[N, F]:
    """Each name asks for its closest file, and each file goes to the closest name that asks.

    A tie on either side matches nothing, and no name falls back on a second choice.
    """
    index = Index(files, root)
    wishes = {name: index.closest(name) for name in dict.fromkeys(names)}
    claims: dict[F, dict[Distance, list[N]]] = defaultdict(lambda: defaultdict(list))
    for name, (distance, wanted) in wishes.items():
        if len(wanted) == 1:
            claims[wanted[0]][distance].append(name)
    found, doubts = {}, []
    for file, claimants in claims.items():
        distance, closest = min(claimants.items())
        if distance.loose and len(set(map(_parse, closest))) > 1:
            doubts.append(_could_mean(file, closest))
        else:
            found.update(dict.fromkeys(closest, file))
    contested = {name: fit for name, (_, fit) in wishes.items() if fit and name not in found}
    ties = {id(fit): (name, fit) for name, fit in contested.items() if len(fit) > 1}  # each once
    taken = set(found.values())
    doubts += [_could_mean(name, fit) for name, fit in ties.values() if not taken.issuperset(fit)]
    return Matches({name: found[name] for name in wishes if name in found}, contested, doubts)


def _could_mean(item: ItemId, others: Sequence[ItemId]) -> str:
    listed = " or ".join(map(str, others[:5])) + " or others" * (len(others) > 5)
    return f"{item!r} could mean {listed}."
