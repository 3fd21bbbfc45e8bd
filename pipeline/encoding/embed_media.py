"""Pictures and video frames to unit vectors. Each batch is cached as soon as it is done."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL.Image import Image
from torch import Tensor
from tqdm import tqdm

from ..errors import UserError
from ..reading.media import is_video, read_frames
from ..storage import file_hash
from .backbone import Backbone
from .cache import EmbeddingCache
from .embed import collect_features, report, unit_vectors
from .features import MEDIA_PREPROCESSING, Features


@dataclass(frozen=True)
class MediaEmbedding:
    path: Path
    key: str = ""
    vectors: np.ndarray | None = None  # [frames, width]
    error: str | None = None  # why there are no vectors
    cached: bool = False


@dataclass
class _Batch:
    """Files in order, and the pixels of those among them that the cache lacks."""

    files: list[MediaEmbedding] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)  # frames, by cache key
    inputs: Mapping[str, Tensor] | None = None


def embed_dataset(backbone: Backbone, files: Mapping[str | int, Path], frames: int) -> Features:
    stream = embed_files(backbone, list(files.values()), frames)
    results = list(tqdm(stream, "embed", total=len(files), unit=" files", delay=1))
    if faults := [f"  {result.path}: {result.error}" for result in results if result.error]:
        raise UserError(
            f"{len(faults):,} of {len(files):,} files cannot be read. Repair or remove them; "
            "the others are cached.\n" + "\n".join(faults)
        )
    report(backbone, sum(not result.cached for result in results), len(results), "files")
    vectors = [result.vectors for result in results if result.vectors is not None]
    space = f"{backbone.identity} {MEDIA_PREPROCESSING}"
    return collect_features(
        backbone, space, list(files), [result.key for result in results], vectors
    )


def embed_files(backbone: Backbone, paths: Sequence[Path], frames: int) -> Iterator[MediaEmbedding]:
    """One result per path, in order. A thread decodes the next batch while this one computes."""
    cache = EmbeddingCache(f"{backbone.identity} {MEDIA_PREPROCESSING}")
    batches = _read_batches(backbone, cache, paths, frames)
    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(next, batches, None)
        while batch := upcoming.result():
            upcoming = reader.submit(next, batches, None)
            computed = {}
            if batch.inputs is not None:
                vectors = unit_vectors(backbone.encode_images(batch.inputs))
                ends = np.cumsum(list(batch.counts.values()))
                computed = dict(zip(batch.counts, np.split(vectors, ends[:-1]), strict=True))
                cache.put(computed)
            for file in batch.files:
                new = computed.get(file.key)
                yield file if new is None else MediaEmbedding(file.path, file.key, new)


def _read_batches(
    backbone: Backbone, cache: EmbeddingCache, paths: Sequence[Path], frames: int
) -> Iterator[_Batch]:
    size = 8 if backbone.hardware.device.type == "cpu" else 64
    batch = _Batch()
    images: list[Image] = []
    for position, path in enumerate(paths, 1):
        try:
            key = file_hash(path) + (f"/{frames}" if is_video(path) else "")
            vectors = cache.get([key]).get(key)
        except OSError as error:
            batch.files.append(MediaEmbedding(path, error=error.strerror))
        else:
            file = MediaEmbedding(path, key, vectors, cached=vectors is not None)
            if not file.cached and key not in batch.counts:
                try:
                    decoded = read_frames(path, frames)
                    images += decoded
                    batch.counts[key] = len(decoded)
                except UserError as error:
                    file = MediaEmbedding(path, error=str(error))
            batch.files.append(file)
        if len(images) >= size or len(batch.files) >= 256 or position == len(paths):
            batch.inputs = backbone.prepare(images) if images else None
            yield batch
            batch, images = _Batch(), []
