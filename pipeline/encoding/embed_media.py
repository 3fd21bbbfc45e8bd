"""Pictures and video frames to unit vectors. Each batch is cached as soon as it is done."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, tee
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from ..errors import UserError, warn
from ..hardware import Batches, batch_scale
from ..reading.media import content_key, is_video, possible_keys, read_frames
from .backbone import Backbone, unit_vectors
from .cache import EmbeddingCache
from .cluster import Work, cluster_address, compute, made_ahead, report
from .features import MEDIA_PREPROCESSING, Item, write_features

BATCH = 8  # images that the tower sees at once on a CPU
MOST_READERS = 8  # threads, each of which holds one file at its full size

Inputs = Mapping[str, Tensor]  # the image tower's
Encoded = np.ndarray | str  # a file's [frames, width], or why it has none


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


def save_dataset(
    path: Path, backbone: Backbone, files: Mapping[str | int, Path], frames: int, skip: bool = False
) -> None:
    """Straight into a feature file, and on a cluster if there is one.

    With `skip`, files that cannot be read are left out of it.
    """

    def items(address: str) -> Iterator[Item]:
        stream = embed_files(backbone, files.values(), frames, address)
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
        report(backbone, address, computed, len(files) - len(faults), "files")

    write_features(path, backbone.provenance, _space(backbone), items(cluster_address()))


def embed_files(
    backbone: Backbone, paths: Iterable[Path], frames: int, address: str = ""
) -> Iterator[MediaEmbedding]:
    """One result per path, in order."""
    cache = EmbeddingCache(_space(backbone))
    size = 16 if address else BATCH * batch_scale(backbone.hardware.device)

    def look_up(batch: list[MediaEmbedding]) -> tuple[Any, ...]:
        cached = cache.get([file.key for file in batch])
        new = {f.key: f.path.absolute() for f in batch if f.key and f.key not in cached}
        return batch, cached, new

    batches, ahead = tee(map(look_up, _batches(paths, frames, size)))
    lacking = ([*new.values()] for _, _, new in ahead)
    results = compute(partial(_encode_files, frames), backbone, lacking, address)
    for (batch, cached, new), encoded in zip(batches, results, strict=True):
        made = dict(zip(new, encoded, strict=True))
        errors = {key: made.pop(key) for key in new if isinstance(made[key], str)}
        cache.put(made)
        for file in batch:
            vectors, error = (cached | made).get(file.key), errors.get(file.key, file.error)
            yield replace(file, vectors=vectors, error=error, cached=file.key in cached)


def cached_media(backbone: Backbone, hashes: Iterable[str], frames: int) -> dict[str, np.ndarray]:
    """The vectors of those pictures and videos that the cache has, by their files' hashes."""
    keys = {key: digest for digest in hashes for key in possible_keys(digest, frames)}
    found = EmbeddingCache(_space(backbone)).get(list(keys))
    return {keys[key]: vectors for key, vectors in found.items()}


def _space(backbone: Backbone) -> str:
    return f"{backbone.provenance.identity} {MEDIA_PREPROCESSING}"


def _batches(paths: Iterable[Path], frames: int, size: int) -> Iterator[list[MediaEmbedding]]:
    """Each has about `size` images."""
    batch, images = [], 0
    for path in paths:
        try:
            batch.append(MediaEmbedding(path, content_key(path, frames)))
        except OSError as error:
            batch.append(MediaEmbedding(path, error=error.strerror))
        images += frames if is_video(path) else 1
        if images >= size:
            yield batch
            batch, images = [], 0
    if batch:
        yield batch


def _encode_files(frames: int, backbone: Backbone, batches: Work) -> Iterator[list[Encoded]]:
    """Threads decode the next batch while this one computes."""
    readers = ThreadPoolExecutor(min(torch.get_num_threads(), MOST_READERS))
    reading = (readers.map(partial(_read, backbone, frames), paths) for paths in batches)
    fitting = Batches(BATCH, backbone.hardware.device)
    try:
        for files in made_ahead(reading, 1):
            yield list(chain.from_iterable(fitting.map(partial(_encode, backbone), list(files))))
    finally:
        readers.shutdown(cancel_futures=True)


def _read(backbone: Backbone, frames: int, path: Path) -> Inputs | str:
    """Each file is reduced to the tower's size at once, so a batch of photographs stays small."""
    try:
        decoded = read_frames(path, frames)
    except UserError as error:
        return str(error)
    return backbone.prepare(decoded)


def _encode(backbone: Backbone, files: Sequence[Inputs | str]) -> list[Encoded]:
    read = [file for file in files if not isinstance(file, str)]
    parts: Iterator[np.ndarray] = iter(())
    if read:
        inputs = {key: torch.cat([file[key] for file in read]) for key in read[0]}
        ends = np.cumsum([len(next(iter(file.values()))) for file in read])
        parts = iter(np.split(unit_vectors(backbone.encode_images(inputs)), ends[:-1]))
    return [file if isinstance(file, str) else next(parts) for file in files]
