"""The candidate set of input augmentation (Eq. 5): each sentence and those nearest to it.

This module must not import torch: on macOS the two bring clashing OpenMP runtimes.
"""

from pathlib import Path

import numpy as np
from tqdm import tqdm

from .features import read_hdf5, write_hdf5

QUERIES = 2048  # a batch: enough for FAISS to use a matrix product


def find_neighbours(vectors: np.ndarray, count: int) -> np.ndarray:
    """[sentences, count] row numbers, nearest first. Column 0 is the sentence itself."""
    own = np.arange(len(vectors))[:, None]
    count = min(count, len(vectors))  # FAISS pads a longer answer with -1
    if count == 1:
        return own
    import faiss

    vectors = vectors.astype(np.float32)
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    starts = tqdm(range(0, len(vectors), QUERIES), "neighbours", unit="batch", delay=2)
    found = np.concatenate([index.search(vectors[i : i + QUERIES], count)[1] for i in starts])
    # Sentences that differ only in case share a vector, and a tie may push a row's own out.
    others = np.take_along_axis(found, np.argsort(found == own, axis=1, kind="stable"), axis=1)
    return np.concatenate([own, others[:, : count - 1]], axis=1)


def save_neighbours(path: Path, neighbours: np.ndarray) -> None:
    with write_hdf5(path, "neighbours") as file:
        file.create_dataset("rows", data=neighbours.astype("<i4"))


def load_neighbours(path: Path) -> np.ndarray:
    with read_hdf5(path, "neighbours") as file:
        return file["rows"][:]
