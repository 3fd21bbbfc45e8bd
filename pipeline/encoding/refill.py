"""Feature files back into the embedding cache: what a teammate embedded is not embedded again."""

import sys
from pathlib import Path

from ..errors import UserError, warn
from .cache import EmbeddingCache
from .features import ESTIMATED, load_features, read_hdf5


def refill_cache(folder: Path) -> None:
    added = 0
    for path in sorted(folder.rglob("*.h5")):
        try:
            with read_hdf5(path, "features") as file:  # not yet the vectors, which are large
                space, hashes = file.attrs["space"], [key.decode() for key in file["hashes"][:]]
            if not hashes:
                continue
            cache = EmbeddingCache(space)
            if lacking := set(cache.lacks([key for key in hashes if key != ESTIMATED])):
                items = zip(hashes, load_features(path).per_item(), strict=True)
                cache.put({key: vectors for key, vectors in items if key in lacking})
                added += len(lacking)
        except UserError as error:  # the stage will write this file again, or needs none of it
            warn(str(error))
    if added:
        print(f"Copied {added:,} embeddings from the project into the cache.", file=sys.stderr)
