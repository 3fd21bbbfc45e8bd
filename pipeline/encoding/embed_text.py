"""Eq. 1: sentences to unit vectors. Each batch is cached as soon as it is done."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from ..errors import UserError
from ..sampling import smallest_hashes
from ..storage import text_hash
from .backbone import Backbone
from .cache import EmbeddingCache
from .cluster import AHEAD, Cluster, cluster_from_environment
from .embed import in_order, provenance, report, unit_vectors
from .estimate import Estimator, report_estimates
from .features import (
    ESTIMATED,
    TEXT_PREPROCESSING,
    Features,
    Item,
    collect_features,
    write_features,
)

BLOCK = 1024  # sentences that are read from the cache, or estimated, at once

Id = TypeVar("Id", bound=str | int)


def embed_sentences(backbone: Backbone, sentences: Mapping[str, str]) -> Features:
    """In this process. `sentences` maps each id to the text that is embedded for it."""
    cache = EmbeddingCache(_space(backbone))
    items = _items(backbone, cache, sentences, None)
    return collect_features(provenance(backbone), cache.space, items)


def save_sentences(path: Path, backbone: Backbone, sentences: Mapping[Id, str]) -> None:
    """As `embed_sentences`, but straight into a feature file, and on a cluster if there is one."""
    cache = EmbeddingCache(_space(backbone))
    with cluster_from_environment(backbone) as cluster:
        items = _items(backbone, cache, sentences, cluster)
        write_features(path, provenance(backbone), cache.space, items)


def save_estimated(path: Path, backbone: Backbone, sentences: Sequence[str], exact: int) -> None:
    """The backbone embeds `exact` of the distinct `sentences`, and the others are estimated."""
    sample = smallest_hashes(sentences, exact)
    cache = EmbeddingCache(_space(backbone))
    with cluster_from_environment(backbone) as cluster:
        items = _items(backbone, cache, {text: text for text in sample}, cluster)
        embedded = {item[0]: item for item in items}
    vectors = np.concatenate([rows for _, _, rows in embedded.values()])
    estimate = Estimator(sample, vectors)

    def all_items() -> Iterator[Item]:
        for start in tqdm(range(0, len(sentences), BLOCK), "estimate", unit="block", delay=2):
            block = sentences[start : start + BLOCK]
            for text, rows in zip(block, estimate(block)[:, None], strict=True):
                yield embedded.get(text, (text, ESTIMATED, rows))

    write_features(path, provenance(backbone), cache.space, all_items())
    report_estimates(len(sentences) - len(sample), sample, vectors)


def encode(backbone: Backbone, texts: Sequence[str]) -> np.ndarray:
    return unit_vectors(backbone.encode_text(texts))


def _space(backbone: Backbone) -> str:
    told = f"/{backbone.told_language}" if backbone.told_language else ""
    return f"{backbone.identity} {TEXT_PREPROCESSING}{told}"


def _items(
    backbone: Backbone, cache: EmbeddingCache, sentences: Mapping[Id, str], cluster: Cluster | None
) -> Iterator[Item]:
    ids, hashes = list(sentences), [text_hash(text) for text in sentences.values()]
    _fill_cache(backbone, cache, dict(zip(hashes, sentences.values(), strict=True)), cluster)
    for start in range(0, len(ids), BLOCK):
        keys = hashes[start : start + BLOCK]
        if len(found := cache.get(keys)) < len(set(keys)):
            raise UserError(f"{cache.path} was pruned during this run. Run it again.")
        yield from zip(ids[start : start + BLOCK], keys, [found[key] for key in keys], strict=True)


def _fill_cache(
    backbone: Backbone, cache: EmbeddingCache, texts: Mapping[str, str], cluster: Cluster | None
) -> None:
    """`texts` are by hash. Like lengths share a batch, which saves a causal tower's padding."""
    missing = sorted(cache.lacks(texts), key=lambda key: len(texts[key]))
    size = 64 if cluster else 32 if backbone.hardware.device.type == "cpu" else 256

    def start(keys: list[str]) -> Callable[[], np.ndarray]:
        batch = [texts[key] for key in keys]
        return cluster.start(encode, batch) if cluster else partial(encode, backbone, batch)

    batches = (missing[first : first + size] for first in range(0, len(missing), size))
    with tqdm(desc="embed", total=len(missing), unit=" sentences", disable=not missing) as bar:
        for keys, vectors in in_order(batches, start, AHEAD):
            cache.put(dict(zip(keys, vectors[:, None], strict=True)))
            bar.update(len(keys))
    report(backbone, cluster, len(missing), len(texts), "sentences")
