"""Pictures and video frames to unit vectors. Each batch is cached as soon as it is done."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from ..errors import UserError, warn
from ..reading.media import content_key, possible_keys, read_frames
from .backbone import Backbone
from .cache import EmbeddingCache
from .cluster import AHEAD, Cluster, cluster_from_environment
from .embed import in_order, provenance, report, unit_vectors
from .features import MEDIA_PREPROCESSING, Item, write_features

MOST_FILES = 64  # in a batch, with the cached and the unreadable ones
MOST_READERS = 8  # threads, each of which holds one file at its full size

Inputs = Mapping[str, Tensor]  # the image tower's
Encoded = list[np.ndarray | str]  # for each file, its [frames, width] or why it has none


@dataclass(frozen=True)
class MediaEmbedding:
    path: Path
    key: str = ""
    vectors: np.ndarray | None = None  # [frames, width]
    error: str | None = None  # why there are no vectors
    cached: bool = False

    @property
    def hash(self) -> str:
        """Of the file's content."""
        return self.key.partition("/")[0]


@dataclass
class _Batch:
    files: list[MediaEmbedding] = field(default_factory=list)
    new: dict[str, Path] = field(default_factory=dict)  # those that the cache lacks, by key
    images: int = 0  # in those


def save_dataset(
    path: Path, backbone: Backbone, files: Mapping[str | int, Path], frames: int, skip: bool = False
) -> None:
    """Straight into a feature file, and on a cluster if there is one.

    With `skip`, files that cannot be read are left out of it.
    """

    def items(cluster: Cluster | None) -> Iterator[Item]:
        stream = embed_files(backbone, files.values(), frames, cluster)
        shown = tqdm(stream, "embed", total=len(files), unit=" files", delay=1)
        faults, computed = [], 0
        for item, file in zip(files, shown, strict=True):
            if file.vectors is None:
                faults.append(f"  {file.path}: {file.error}")
            else:
                computed += not file.cached
                yield item, file.key, file.vectors
        count, listed = f"{len(faults):,} of {len(files):,} files cannot be read", "\n".join(faults)
        if faults and (not skip or len(faults) == len(files)):
            raise UserError(
                f"{count}. Repair or remove them, or set the data set's skip_unreadable to true; "
                f"the others are cached.\n{listed}"
            )
        if faults:
            warn(f"{count}, and are left out.\n{listed}")
        report(backbone, cluster, computed, len(files) - len(faults), "files")

    with cluster_from_environment(backbone) as cluster:
        write_features(path, provenance(backbone), _space(backbone), items(cluster))


def embed_files(
    backbone: Backbone, paths: Iterable[Path], frames: int, cluster: Cluster | None = None
) -> Iterator[MediaEmbedding]:
    """One result per path, in order. Threads decode the next batch while this one computes."""
    cache = EmbeddingCache(_space(backbone))
    size = 16 if cluster else 8 if backbone.hardware.device.type == "cpu" else 64
    batches = _batches(_look_up(cache, paths, frames), frames, size)

    def start(batch: _Batch) -> Callable[[], Encoded]:
        new = list(batch.new.values())
        if cluster and new:
            return cluster.start(encode_on_worker, [path.absolute() for path in new], frames)
        reading = [readers.submit(_read, backbone, path, frames) for path in new]
        return lambda: _encode(backbone, [file.result() for file in reading])

    with _readers() as readers:
        for batch, encoded in in_order(batches, start, AHEAD if cluster else 1):
            found = dict(zip(batch.new, encoded, strict=True))
            cache.put({key: new for key, new in found.items() if not isinstance(new, str)})
            for file in batch.files:
                new = found.get(file.key, file.vectors)
                yield (
                    replace(file, error=new) if isinstance(new, str) else replace(file, vectors=new)
                )


def cached_media(backbone: Backbone, hashes: Iterable[str], frames: int) -> dict[str, np.ndarray]:
    """The vectors of those pictures and videos that the cache has, by their files' hashes."""
    keys = {key: digest for digest in hashes for key in possible_keys(digest, frames)}
    found = EmbeddingCache(_space(backbone)).get(list(keys))
    return {keys[key]: vectors for key, vectors in found.items()}


def encode_on_worker(backbone: Backbone, paths: Sequence[Path], frames: int) -> Encoded:
    if unseen := [path for path in paths if not path.exists()]:
        raise UserError(f"A worker has no {unseen[0]}. Each needs the media at that same path.")
    with _readers() as readers:
        return _encode(backbone, [*readers.map(lambda path: _read(backbone, path, frames), paths)])


def _space(backbone: Backbone) -> str:
    return f"{backbone.identity} {MEDIA_PREPROCESSING}"


def _with_key(path: Path, frames: int) -> MediaEmbedding:
    try:
        return MediaEmbedding(path, content_key(path, frames))
    except OSError as error:
        return MediaEmbedding(path, error=error.strerror)


def _look_up(cache: EmbeddingCache, paths: Iterable[Path], frames: int) -> Iterator[MediaEmbedding]:
    """With their vectors where those are cached."""
    keyed = (_with_key(path, frames) for path in paths)
    while files := list(islice(keyed, 16)):  # together, since each look opens the database
        found = cache.get([file.key for file in files])
        for file in files:
            yield replace(file, vectors=found.get(file.key), cached=file.key in found)


def _batches(files: Iterable[MediaEmbedding], frames: int, size: int) -> Iterator[_Batch]:
    """Each has about `size` images to compute."""
    batch = _Batch()
    for file in files:
        batch.files.append(file)
        if file.key and not file.cached and file.key not in batch.new:
            batch.new[file.key] = file.path
            batch.images += frames if file.key == possible_keys(file.hash, frames)[-1] else 1
        if batch.images >= size or len(batch.files) >= MOST_FILES:
            yield batch
            batch = _Batch()
    if batch.files:
        yield batch


@contextmanager
def _readers() -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(min(torch.get_num_threads(), MOST_READERS))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _read(backbone: Backbone, path: Path, frames: int) -> Inputs | str:
    """Each file is reduced to the tower's size at once, so a batch of photographs stays small."""
    try:
        decoded = read_frames(path, frames)
    except UserError as error:
        return str(error)
    return backbone.prepare(decoded)


def _encode(backbone: Backbone, files: Sequence[Inputs | str]) -> Encoded:
    read = [file for file in files if not isinstance(file, str)]
    parts: Iterator[np.ndarray] = iter(())
    if read:
        inputs = {key: torch.cat([file[key] for file in read]) for key in read[0]}
        ends = np.cumsum([len(next(iter(file.values()))) for file in read])
        parts = iter(np.split(unit_vectors(backbone.encode_images(inputs)), ends[:-1]))
    return [file if isinstance(file, str) else next(parts) for file in files]
