"""The content-addressed store of embeddings that lies under every `embed` stage.

DVC deletes a stage's outputs and reruns it whole. This store lives outside DVC's outputs, so a
rerun, a resumed run or another project computes only what was never computed before.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import platformdirs

from ..errors import UserError

# The version is in the file's name, so that releases with different formats can share a folder.
FILE_NAME = "embeddings-v1.sqlite"


def cache_folder() -> Path:
    return Path(os.environ.get("MULTICAP_CACHE") or platformdirs.user_cache_dir("multicap"))


class EmbeddingCache:
    """The embeddings of one `space`: a backbone's identity and one way to preprocess its input."""

    def __init__(self, space: str) -> None:
        self.space = space
        self.path = cache_folder() / FILE_NAME
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction() as db:
            db.execute(
                "CREATE TABLE IF NOT EXISTS embeddings (space TEXT, hash TEXT, width INTEGER,"
                " vectors BLOB, PRIMARY KEY (space, hash))"
            )

    def get(self, hashes: Sequence[str]) -> dict[str, np.ndarray]:
        """The float16 [frames, width] array of each hash that is stored."""
        query = "SELECT width, vectors FROM embeddings WHERE space = ? AND hash = ?"
        with self._transaction() as db:
            return {
                digest: np.frombuffer(vectors, "<f2").reshape(-1, width)
                for digest in hashes
                for width, vectors in db.execute(query, (self.space, digest))
            }

    def lacks(self, hashes: Iterable[str]) -> list[str]:
        query = "SELECT 1 FROM embeddings WHERE space = ? AND hash = ?"
        with self._transaction() as db:
            return [h for h in hashes if not db.execute(query, (self.space, h)).fetchone()]

    def put(self, entries: Mapping[str, np.ndarray]) -> None:
        rows = [
            (self.space, digest, vectors.shape[-1], vectors.astype("<f2").tobytes())
            for digest, vectors in entries.items()
        ]
        with self._transaction() as db:
            db.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?, ?, ?)", rows)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=120)) as db, db:
                yield db
        except sqlite3.OperationalError as error:
            raise UserError(
                f"The embedding cache {self.path} cannot be used: {error}. "
                "Point MULTICAP_CACHE at a writable folder on a local disk with free space."
            ) from error
        except sqlite3.DatabaseError as error:
            raise UserError(
                f"The embedding cache {self.path} is damaged: {error}. "
                "Delete that file; it fills again as stages run."
            ) from error
