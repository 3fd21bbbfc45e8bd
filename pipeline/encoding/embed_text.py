"""Eq. 1: sentences to unit vectors. Each batch is cached as soon as it is done."""

from collections.abc import Mapping

from tqdm import tqdm

from ..storage import text_hash
from .backbone import Backbone
from .cache import EmbeddingCache
from .embed import collect_features, report, unit_vectors
from .features import TEXT_PREPROCESSING, Features


def embed_sentences(backbone: Backbone, sentences: Mapping[str, str]) -> Features:
    """`sentences` maps each id to the text that is embedded for it."""
    cache = EmbeddingCache(f"{backbone.identity} {TEXT_PREPROCESSING}")
    hashes = [text_hash(text) for text in sentences.values()]
    found = cache.get(hashes)
    texts = dict(zip(hashes, sentences.values(), strict=True))
    missing = sorted((key for key in texts if key not in found), key=lambda key: len(texts[key]))
    size = 16 if backbone.hardware.device.type == "cpu" else 256
    with tqdm(desc="embed", total=len(missing), unit=" sentences", disable=not missing) as bar:
        for start in range(0, len(missing), size):
            keys = missing[start : start + size]
            vectors = unit_vectors(backbone.encode_text([texts[key] for key in keys]))
            batch = dict(zip(keys, vectors[:, None], strict=True))
            cache.put(batch)
            found |= batch
            bar.update(len(keys))
    report(backbone, len(missing), len(texts), "sentences")
    return collect_features(
        backbone, cache.space, list(sentences), hashes, [found[h] for h in hashes]
    )
