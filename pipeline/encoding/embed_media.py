"""Pictures and video frames to unit vectors. Each batch is cached as soon as it is done."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL.Image import Image
from torch import Tensor
from tqdm import tqdm

from ..errors import UserError, warn
from ..reading.media import is_video, read_frames
from ..storage import file_hash
from .backbone import Backbone
from .cache import EmbeddingCache
from .cluster import AHEAD, Cluster, cluster_from_environment
from .embed import in_order, provenance, report, unit_vectors
from .features import MEDIA_PREPROCESSING, Item, write_features

MOST_FILES = 64  # in a batch, with the cached and the unreadable ones
# In a video's key. Raise it when videos give other frames; pictures and models then stay valid.
VIDEO_READING = "v2"

Encoded = list[np.ndarray | str]  # for each file, its [frames, width] or why it has none


@dataclass(frozen=True)
class MediaEmbedding:
    path: Path
    key: str = ""
    vectors: np.ndarray | None = None  # [frames, width]
    error: str | None = None  # why there are no vectors
    cached: bool = False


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
    """One result per path, in order. A thread decodes the next batch while this one computes."""
    cache = EmbeddingCache(_space(backbone))
    size = 16 if cluster else 8 if backbone.hardware.device.type == "cpu" else 64
    batches = _batches(cache, paths, frames, size)

    def start(batch: _Batch) -> Callable[[], Encoded]:
        new = list(batch.new.values())
        if cluster and new:
            return cluster.start(encode_on_worker, [path.absolute() for path in new], frames)
        reading = reader.submit(_read, backbone, new, frames)
        return lambda: _encode(backbone, *reading.result())

    with ThreadPoolExecutor(1) as reader:
        for batch, encoded in in_order(batches, start, AHEAD if cluster else 1):
            found = dict(zip(batch.new, encoded, strict=True))
            cache.put({key: new for key, new in found.items() if not isinstance(new, str)})
            for file in batch.files:
                new = found.get(file.key, file.vectors)
                yield (
                    replace(file, error=new) if isinstance(new, str) else replace(file, vectors=new)
                )


def encode_on_worker(backbone: Backbone, paths: Sequence[Path], frames: int) -> Encoded:
    if unseen := [path for path in paths if not path.exists()]:
        raise UserError(f"A worker has no {unseen[0]}. Each needs the media at that same path.")
    return _encode(backbone, *_read(backbone, paths, frames))


def _space(backbone: Backbone) -> str:
    return f"{backbone.identity} {MEDIA_PREPROCESSING}"


def _batches(
    cache: EmbeddingCache, paths: Iterable[Path], frames: int, size: int
) -> Iterator[_Batch]:
    """Each has about `size` images to compute."""
    batch = _Batch()
    for path in paths:
        try:
            digest, video = file_hash(path), is_video(path)
        except OSError as error:
            batch.files.append(MediaEmbedding(path, error=error.strerror))
        else:
            key = f"{digest}/{frames}/{VIDEO_READING}" if video else digest
            vectors = cache.get([key]).get(key)
            batch.files.append(MediaEmbedding(path, key, vectors, cached=vectors is not None))
            if vectors is None and key not in batch.new:
                batch.new[key] = path
                batch.images += frames if video else 1
        if batch.images >= size or len(batch.files) >= MOST_FILES:
            yield batch
            batch = _Batch()
    if batch.files:
        yield batch


def _read(
    backbone: Backbone, paths: Sequence[Path], frames: int
) -> tuple[list[slice | str], Mapping[str, Tensor] | None]:
    """Each file's rows, or why it has none, and the image tower's inputs."""
    places: list[slice | str] = []
    images: list[Image] = []
    for path in paths:
        try:
            decoded = read_frames(path, frames)
        except UserError as error:
            places.append(str(error))
        else:
            places.append(slice(len(images), len(images) + len(decoded)))
            images += decoded
    return places, backbone.prepare(images) if images else None


def _encode(
    backbone: Backbone, places: list[slice | str], inputs: Mapping[str, Tensor] | None
) -> Encoded:
    vectors = unit_vectors(backbone.encode_images(inputs)) if inputs else np.zeros(0)
    return [place if isinstance(place, str) else vectors[place] for place in places]
