"""Eq. 1: sentences to unit vectors. Each batch is cached as soon as it is done."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional as F
from tqdm import tqdm

from ..errors import UserError
from ..hardware import Batches, batch_scale
from ..sampling import smallest_hashes
from ..storage import text_hash
from .backbone import Backbone, unit_vectors
from .cache import EmbeddingCache
from .cluster import Work, cluster_address, compute, report
from .estimate import Estimator, report_estimates
from .features import ESTIMATED, TEXT_PREPROCESSING, Features, Item, write_features
from .windows import in_windows

BLOCK = 1024  # sentences that are tokenized, read from the cache, or estimated, at once
BATCH = 32  # that the tower reads at once on a CPU


def embed_sentences(backbone: Backbone, sentences: Mapping[str, str]) -> Features:
    """In this process. `sentences` maps each id to the text that is embedded for it."""
    items = list(_items(backbone, sentences))
    keys, counts = [key for _, key, _ in items], np.ones(len(items), int)
    vectors = np.concatenate([rows for _, _, rows in items] or [np.zeros((0, 0), np.float16)])
    return Features(backbone.provenance, _space(backbone), [*sentences], keys, counts, vectors)


def save_sentences(path: Path, backbone: Backbone, sentences: Mapping[Any, str]) -> None:
    """As `embed_sentences`, but straight into a feature file, and on a cluster if there is one."""
    items = _items(backbone, sentences, cluster_address())
    write_features(path, backbone.provenance, _space(backbone), items)


def save_estimated(path: Path, backbone: Backbone, sentences: Sequence[str], exact: int) -> None:
    """The backbone embeds `exact` of the distinct `sentences`, and the others are estimated."""
    sample = smallest_hashes(sentences, exact)
    items = _items(backbone, {text: text for text in sample}, cluster_address())
    embedded = {item[0]: item for item in items}
    vectors = np.concatenate([rows for _, _, rows in embedded.values()])
    estimate = Estimator(sample, vectors)

    def all_items() -> Iterator[Item]:
        for block in tqdm(_blocks(sentences), "estimate", unit="block", delay=2):
            for text, rows in zip(block, estimate(block)[:, None], strict=True):
                yield embedded.get(text, (text, ESTIMATED, rows))

    write_features(path, backbone.provenance, _space(backbone), all_items())
    report_estimates(len(sentences) - len(sample), sample, vectors)


def _encode(backbone: Backbone, batches: Work) -> Iterator[np.ndarray]:
    """Each [texts, width]. A long text is the mean of its windows, weighted by their length."""
    fitting = Batches(BATCH, backbone.hardware.device)
    for texts in batches:
        windows = in_windows(backbone, texts)
        parts = [part for own in windows for part in own]
        raw = torch.cat([*fitting.map(backbone.encode_text, parts)])
        lengths = torch.tensor([max(len(part), 1) for part in parts])
        weighted = F.normalize(raw.float().cpu(), dim=-1) * lengths[:, None]
        sums = [own.sum(0) for own in weighted.split([*map(len, windows)])]
        yield unit_vectors(torch.stack(sums))


def _blocks(texts: Sequence[str], size: int = BLOCK) -> list[Sequence[str]]:
    return [texts[start : start + size] for start in range(0, len(texts), size)]


def _keys(backbone: Backbone, texts: Sequence[str]) -> Iterator[str]:
    """Under the bare hash, the cache may hold a vector of a text that was cut or padded wrongly."""
    for block in _blocks(texts):
        for text, fits in zip(block, backbone.fits(block), strict=True):
            yield text_hash(text) + ("" if fits and not backbone.pads_left else "/v2")


def _space(backbone: Backbone) -> str:
    told = f"/{backbone.told_language}" if backbone.told_language else ""
    return f"{backbone.provenance.identity} {TEXT_PREPROCESSING}{told}"


def _items(backbone: Backbone, sentences: Mapping[Any, str], address: str = "") -> Iterator[Item]:
    cache, texts = EmbeddingCache(_space(backbone)), list(sentences.values())
    keys, ids = list(_keys(backbone, texts)), iter(sentences)
    _fill_cache(backbone, cache, dict(zip(keys, texts, strict=True)), address)
    for block in _blocks(keys):
        if len(found := cache.get(block)) < len(set(block)):
            raise UserError(f"{cache.path} was pruned during this run. Run it again.")
        yield from ((next(ids), key, found[key]) for key in block)


def _fill_cache(
    backbone: Backbone, cache: EmbeddingCache, texts: Mapping[str, str], address: str
) -> None:
    """`texts` are by key. Like lengths share a batch, which saves a causal tower's padding."""
    missing = sorted(cache.lacks(texts), key=lambda key: len(texts[key]))
    batches = _blocks(missing, 64 if address else BATCH * batch_scale(backbone.hardware.device))
    results = compute(_encode, backbone, ([texts[key] for key in x] for x in batches), address)
    with tqdm(desc="embed", total=len(missing), unit=" sentences", disable=not missing) as bar:
        for keys, vectors in zip(batches, results, strict=True):
            cache.put(dict(zip(keys, vectors[:, None], strict=True)))
            bar.update(len(keys))
    report(backbone, address, len(missing), len(texts), "sentences")
