"""Feature files: float16 unit vectors in HDF5, with their ids, hashes and provenance."""

import io
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..errors import UserError, warn
from ..storage import atomic, check_stamp, damaged, stamp

# Part of the embedding cache's key. Raise a number when the same input would give another vector.
TEXT_PREPROCESSING = "text/1"
MEDIA_PREPROCESSING = "media/1"

Item = tuple[str | int, str, np.ndarray]  # an id, its key in the cache, and its [frames, width]
ESTIMATED = ""  # in place of a key: the vector is not the backbone's own, and is never cached


@dataclass(frozen=True)
class Provenance:
    name: str  # what loads the backbone
    revision: str | None
    identity: str  # features are comparable only where this is equal

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Provenance":
        """For an open_clip model of the hub, release 0.1.0 kept the commit in the identity only."""
        name, _, commit = stored["identity"].rpartition("@")
        revision = commit if commit and name == stored["name"] else stored["revision"]
        return cls(stored["name"], revision, stored["identity"])


@dataclass(frozen=True)
class Features:
    backbone: Provenance
    space: str  # the embedding cache's name for the backbone with its preprocessing
    ids: list[str | int]  # a sentence, a concept, or a data set's id
    hashes: list[str]  # each item's key in the embedding cache
    counts: np.ndarray  # [items]: how many vectors each has; above 1 for a video
    vectors: np.ndarray  # [counts.sum(), width]

    @property
    def preprocessing(self) -> str:
        return self.space.rpartition(" ")[2]

    def per_item(self) -> list[np.ndarray]:
        return np.split(self.vectors, np.cumsum(self.counts)[:-1])


def like_batches(items: Sequence[np.ndarray], size: int) -> list[list[int]]:
    """The items' places, in batches of one number of frames: pictures and videos do not stack."""
    by_frames = defaultdict(list)
    for index, item in enumerate(items):
        by_frames[len(item)].append(index)
    return [like[i : i + size] for like in by_frames.values() for i in range(0, len(like), size)]


def require_same_backbone(backbones: Mapping[Any, Provenance]) -> None:
    """`backbones` maps a file, or some words for it, to where its features came from."""
    if len({backbone.identity for backbone in backbones.values()}) > 1:
        found = "; ".join(
            f"{place} is from {b.identity if b.name in b.identity else f'{b.name} ({b.identity})'}"
            for place, b in backbones.items()
        )
        raise UserError(
            f"Features from different backbones cannot be mixed: {found}. "
            "Use one backbone, or embed and train again with `multicap repro --force`."
        )


class _PatientFile(io.FileIO):
    """Keeps a failure to write until HDF5 is done: told of a full disk, it crashes the process."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        try:
            while rest:  # an unbuffered write may take only a part
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return len(data)

    def readinto(self, buffer: Any) -> int:
        """HDF5 reads back what a failed write lost, and takes stale bytes there for addresses."""
        view = memoryview(buffer).cast("B")
        count = super().readinto(view) or 0
        view[count:] = bytes(len(view) - count)
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        try:
            super().truncate(size)
        except OSError as error:
            self.error = error
        return size or 0


@contextmanager
def write_hdf5(path: Path, kind: str) -> Iterator[h5py.File]:
    with atomic(path) as scratch, _PatientFile(scratch, "w+") as raw:
        try:
            with h5py.File(raw, "w") as file:
                file.attrs.update(stamp(kind))
                yield file
        finally:
            if raw.error:
                raise raw.error


@contextmanager
def read_hdf5(path: Path, kind: str) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            check_stamp(dict(file.attrs), kind, path)
            yield file
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise damaged(path, error) from error


def save_features(path: Path, features: Features) -> None:
    items = zip(features.ids, features.hashes, features.per_item(), strict=False)
    write_features(path, features.backbone, features.space, items)


def write_features(path: Path, backbone: Provenance, space: str, items: Iterable[Item]) -> None:
    """Holds one block of vectors at a time."""
    ids, hashes, counts, stream = [], [], [], iter(items)
    with write_hdf5(path, "features") as file:
        file.attrs["backbone"] = json.dumps(asdict(backbone))
        file.attrs["space"] = space
        vectors = file.create_dataset(
            "vectors", (0, 0), "<f2", maxshape=(None, None), chunks=(64, 256), fletcher32=True
        )
        while block := list(islice(stream, 256)):
            # As JSON, because COCO's ids are numbers and must stay so.
            ids += [json.dumps(item, ensure_ascii=False) for item, _, _ in block]
            hashes += [key for _, key, _ in block]
            counts += [len(rows) for _, _, rows in block]
            added = np.concatenate([rows for _, _, rows in block])
            vectors.resize((len(vectors) + len(added), added.shape[1]))
            vectors[-len(added) :] = added
        # All at once: strings that are written in batches do not give the same bytes each time.
        file.create_dataset("ids", data=np.array(ids, dtype=h5py.string_dtype()))
        file.create_dataset("hashes", data=np.array(hashes, dtype="S"))
        file.create_dataset("counts", data=np.array(counts, dtype="<i4"))
        file.create_dataset("exact", data=np.array([key != ESTIMATED for key in hashes], bool))


def load_features(path: Path) -> Features:
    with read_hdf5(path, "features") as file:
        features = Features(
            Provenance.from_stored(json.loads(file.attrs["backbone"])),
            file.attrs["space"],
            [json.loads(item) for item in file["ids"][:]],
            [digest.decode() for digest in file["hashes"][:]],
            file["counts"][:],
            file["vectors"][:],
        )
    # Such a key is a file's hash and its number of frames, with no version after them.
    if old := sum(1 for key in features.hashes if re.fullmatch(r"\w+/\d+", key)):
        warn(
            f"{path} has {old:,} videos that release 0.1.0 embedded, which could take the wrong "
            "frames. Where the videos are present, `multicap repro` embeds them again."
        )
    return features
