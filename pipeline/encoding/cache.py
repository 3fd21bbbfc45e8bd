"""The content-addressed store of embeddings that lies under every `embed` stage.

DVC deletes a stage's outputs and reruns it whole. This store lives outside DVC's outputs, so a
rerun, a resumed run or another project computes only what was never computed before.
"""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import UserError

# The version is in the file's name, so that releases with different formats can share a folder.
FILE_NAME = "embeddings-v1.sqlite"
_TABLES = """
CREATE TABLE IF NOT EXISTS embeddings
    (space TEXT, hash TEXT, width INTEGER, vectors BLOB, PRIMARY KEY (space, hash));
CREATE TABLE IF NOT EXISTS spaces (space TEXT PRIMARY KEY, used REAL);
"""


@dataclass(frozen=True)
class Space:
    name: str
    entries: int
    size: int  # bytes of vectors
    used: float  # when a run last opened it, in seconds since 1970


def cache_path() -> Path:
    if folder := os.environ.get("MULTICAP_CACHE"):
        return Path(folder, FILE_NAME)
    import platformdirs  # late, so that `make test-gpu` does without it

    return Path(platformdirs.user_cache_dir("multicap"), FILE_NAME)


class EmbeddingCache:
    """The embeddings of one `space`: a backbone's identity and one way to preprocess its input."""

    def __init__(self, space: str) -> None:
        self.space = space
        self.path = cache_path()
        with _transaction(self.path) as db:
            db.execute("INSERT OR REPLACE INTO spaces VALUES (?, ?)", (space, time.time()))

    def get(self, hashes: Sequence[str]) -> dict[str, np.ndarray]:
        """The float16 [frames, width] array of each hash that is stored."""
        query = "SELECT width, vectors FROM embeddings WHERE space = ? AND hash = ?"
        with _transaction(self.path) as db:
            return {
                digest: np.frombuffer(vectors, "<f2").reshape(-1, width)
                for digest in hashes
                for width, vectors in db.execute(query, (self.space, digest))
            }

    def lacks(self, hashes: Iterable[str]) -> list[str]:
        query = "SELECT 1 FROM embeddings WHERE space = ? AND hash = ?"
        with _transaction(self.path) as db:
            return [h for h in hashes if not db.execute(query, (self.space, h)).fetchone()]

    def put(self, entries: Mapping[str, np.ndarray]) -> None:
        rows = [
            (self.space, digest, vectors.shape[-1], vectors.astype("<f2").tobytes())
            for digest, vectors in entries.items()
        ]
        with _transaction(self.path) as db:
            db.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?, ?, ?)", rows)


def usage() -> list[Space]:
    with _transaction(cache_path()) as db:
        query = "SELECT space, COUNT(*), SUM(LENGTH(vectors)) FROM embeddings GROUP BY space"
        found = db.execute(query).fetchall()
        # A space that only an earlier release has used counts as used now.
        db.executemany(
            "INSERT OR IGNORE INTO spaces VALUES (?, ?)", [(r[0], time.time()) for r in found]
        )
        used = dict(db.execute("SELECT space, used FROM spaces"))
    return [Space(name, entries, size, used[name]) for name, entries, size in found]


def forget(spaces: Sequence[str]) -> None:
    """Remove these spaces, and give their room back to the disk."""
    with _transaction(cache_path()) as db:
        for table in ("embeddings", "spaces"):
            db.executemany(f"DELETE FROM {table} WHERE space = ?", [(name,) for name in spaces])
        db.commit()
        if spaces:
            db.execute("VACUUM")


@contextmanager
def _transaction(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=120)) as db, db:
            db.executescript(_TABLES)
            yield db
    except (OSError, sqlite3.OperationalError) as error:
        raise UserError(
            f"The embedding cache {path} cannot be used: {error}. "
            "Point MULTICAP_CACHE at a writable folder on a local disk with free space."
        ) from error
    except (ValueError, sqlite3.DatabaseError) as error:
        raise UserError(
            f"The embedding cache {path} is damaged: {error}. "
            "Delete that file; it fills again as stages run."
        ) from error
