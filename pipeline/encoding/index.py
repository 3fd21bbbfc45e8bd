"""A large corpus's features, compressed by FAISS for a method that keeps them.

This module must not import torch: on macOS the two bring clashing OpenMP runtimes.
"""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ..sampling import spread
from .features import read_hdf5, write_hdf5

EXACT = 100_000  # the most sentences that are searched exactly
BLOCK = 4096  # rows that are in float32 at once
BITS = 3200  # what a sentence may take on disk, once its codes are deflated


@dataclass(frozen=True)
class Index:
    """`codes @ basis` is near the features. The last code is always 1, and adds their offset."""

    codes: np.ndarray  # [sentences, d + 1], uint8
    basis: np.ndarray  # [d + 1, d]


def compress(vectors: np.ndarray) -> Index:
    """A byte for each principal axis, in steps of one size.

    Narrow axes then use few of a byte's values, and deflate to a few bits. For the same space this
    has under half of a product quantizer's error.
    """
    import faiss

    width, sample = vectors.shape[1], vectors[spread(range(len(vectors)))].astype(np.float32)
    axes, index = faiss.PCAMatrix(width, width), faiss.index_factory(width, "SQ8")
    axes.train(np.tile(sample, (-(-width // len(sample)), 1)))  # it needs a row for each axis
    turned = axes.apply(sample)
    # The widest axes may need longer steps, to reach their extremes within a byte.
    reach = np.maximum(128 * _step(turned.std(axis=0)), 1.05 * np.abs(turned).max(axis=0))
    index.train(np.stack([-reach, reach]))

    codes = np.ones((len(vectors), width + 1), np.uint8)
    for start in tqdm(range(0, len(vectors), BLOCK), "index", unit="batch", delay=2):
        block = vectors[start : start + BLOCK].astype(np.float32)
        codes[start : start + BLOCK, :-1] = index.sa_encode(axes.apply(block))
    turn = faiss.vector_to_array(axes.A).reshape(width, width)
    lowest, highest = index.sa_decode(np.array([[0] * width, [255] * width], np.uint8))
    offset = lowest @ turn + faiss.vector_to_array(axes.mean)
    return Index(codes, np.vstack([(highest - lowest)[:, None] / 255 * turn, offset]))


def _step(deviations: np.ndarray) -> float:
    """The finest that fits `BITS`, by the entropy of a rounded normal variable."""
    steps = np.geomspace(1e-5, 1, 1000)
    entropies = np.log2(1 + 2 * np.pi * np.e * (deviations / steps[:, None]) ** 2) / 2
    bits = entropies.clip(min=1).sum(axis=1)  # Huffman's code spends a bit at the least
    return float(steps[np.argmax(bits <= max(BITS, len(deviations)))])


def save_index(path: Path, index: Index | None) -> None:
    with write_hdf5(path, "index") as file:
        for name, array in (vars(index) if index else {}).items():
            file.create_dataset(name, data=array)


def load_index(path: Path) -> Index | None:
    with read_hdf5(path, "index") as file:
        return Index(*(file[part.name][:] for part in fields(Index))) if len(file) else None
