"""Figure 4: held-out pictures and their captions, as a decoder receives them."""

from dataclasses import dataclass

import numpy as np
import torch
from sklearn.manifold import TSNE
from torch.nn import functional as F

from ..encoding.features import Features, like_batches
from ..models.model import Model

BATCH = 32  # pictures that are projected at once


@dataclass(frozen=True)
class Map:
    pictures: np.ndarray  # [items, 2]
    captions: np.ndarray
    gap: float  # the distance between the two kinds' mean features, not between the dots


@torch.inference_mode()
def received(model: Model, media: Features, captions: Features) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors [items, d]: pictures as at inference, and their captions as in training."""
    frames = dict(zip(media.ids, media.per_item(), strict=True))
    rows = [row for row, item in enumerate(captions.ids) if item in frames]
    items = [frames[captions.ids[row]] for row in rows]
    pictures = torch.empty(len(items), media.vectors.shape[1])
    for batch in like_batches(items, BATCH):
        seen = torch.from_numpy(np.stack([items[index] for index in batch])).float()
        pictures[batch] = F.normalize(model.method.project(seen, model.decoding).mean(dim=1))
    torch.manual_seed(0)
    sentences = torch.from_numpy(captions.vectors[rows]).float()
    return pictures.numpy(), model.method.augment(sentences).numpy()


def modality_map(model: Model, media: Features, captions: Features) -> Map | None:
    """None for fewer than two items."""
    pictures, sentences = received(model, media, captions)
    if len(pictures) < 2:
        return None
    both = np.concatenate([pictures, sentences])
    dots = TSNE(perplexity=min(30, (len(both) - 1) / 3), random_state=0).fit_transform(both)
    gap = np.linalg.norm(pictures.mean(axis=0) - sentences.mean(axis=0))
    return Map(dots[: len(pictures)], dots[len(pictures) :], float(gap))
