"""The candidate set of input augmentation (Eq. 5): each sentence and those nearest to it.

This module must not import torch: on macOS the two bring clashing OpenMP runtimes.
"""

from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ..sampling import spread
from .features import read_hdf5, write_hdf5
from .index import BLOCK, EXACT

QUERIES = 1024  # a batch: enough for FAISS to use a matrix product
PROBES = 48  # lists of the approximate index that a query reads
SPARE = 32  # further candidates that it gives, for the true similarities to rank


def find_neighbours(vectors: np.ndarray, count: int, exact: int = EXACT) -> np.ndarray:
    """[sentences, count] row numbers, nearest first. Column 0 is the sentence itself.

    Above `exact` sentences the search is approximate.
    """
    itself = np.arange(len(vectors))[:, None]
    count = min(count, len(vectors))  # FAISS pads a longer answer with -1
    if count == 1:
        return itself
    approximate = len(vectors) > exact
    index = _index(vectors, approximate)

    def search(queries: np.ndarray) -> np.ndarray:
        if not approximate:
            return index.search(queries, count)[1]
        rows = index.search(queries, count + SPARE)[1]  # -1 means that too few were found
        true = np.stack([vectors[near] @ query for near, query in zip(rows, queries, strict=True)])
        order = np.argsort(np.where(rows < 0, np.inf, -true), axis=1, kind="stable")
        return np.take_along_axis(rows, order[:, :count], axis=1)

    starts = tqdm(range(0, len(vectors), QUERIES), "neighbours", unit="batch", delay=2)
    found = np.concatenate([search(vectors[i : i + QUERIES].astype(np.float32)) for i in starts])
    # Sentences that differ only in case share a vector, and a tie may push a row itself out.
    others = np.take_along_axis(found, np.argsort(found == itself, axis=1, kind="stable"), axis=1)
    return np.concatenate([itself, np.where(others < 0, itself, others)[:, : count - 1]], axis=1)


def _index(vectors: np.ndarray, approximate: bool) -> Any:
    """An approximate one has inverted lists of 4-bit codes on the principal axes."""
    import faiss

    index = faiss.IndexFlatIP(vectors.shape[1])
    if approximate:
        axes, lists = min(256, vectors.shape[1]) // 2 * 2, int(2 * len(vectors) ** 0.5)
        # By distance, which ranks unit vectors as similarity does, and is not moved by centring.
        index = faiss.index_factory(vectors.shape[1], f"PCAR{axes},IVF{lists},PQ{axes // 2}x4fs")
        inverted = faiss.extract_index_ivf(index)
        inverted.nprobe, inverted.cp.min_points_per_centroid = PROBES, 1
        index.train(vectors[spread(range(len(vectors)), 40 * lists)].astype(np.float32))
    for start in range(0, len(vectors), BLOCK):
        index.add(vectors[start : start + BLOCK].astype(np.float32))
    return index


def save_neighbours(path: Path, neighbours: np.ndarray) -> None:
    with write_hdf5(path, "neighbours") as file:
        file.create_dataset("rows", data=neighbours.astype("<i4"))


def load_neighbours(path: Path) -> np.ndarray:
    with read_hdf5(path, "neighbours") as file:
        return file["rows"][:]
