"""Figure 4: held-out pictures and their references, as a decoder receives them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..encoding.features import Features, like_batches
from ..models.model import Model
from .charts import Point
from .tsne import tsne

BATCH = 32  # pictures that are projected at once
DRAWN = 500  # items. More would hide each other, and t-SNE's time grows with their square


@dataclass(frozen=True)
class Map:
    pictures: list[Point]
    references: list[Point]
    gap: float  # the distance between the two kinds' mean features, not between the dots


@torch.inference_mode()
def received(model: Model, media: Features, references: Features) -> tuple[Tensor, Tensor]:
    """Unit vectors [items, d]: pictures as at inference, and their references as in training."""
    frames = dict(zip(media.ids, media.per_item(), strict=True))
    rows = [row for row, item in enumerate(references.ids) if item in frames]
    items = [frames[references.ids[row]] for row in rows]
    pictures = torch.empty(len(items), media.vectors.shape[1])
    for batch in like_batches(items, BATCH):
        seen = torch.from_numpy(np.stack([items[index] for index in batch])).float()
        pictures[batch] = F.normalize(model.method.project(seen, model.decoding).mean(dim=1))
    torch.manual_seed(0)
    return pictures, model.method.augment(torch.from_numpy(references.vectors[rows]).float())


def modality_map(model: Model, media: Features, references: Features) -> Map | None:
    """None for fewer than two items."""
    pictures, sentences = received(model, media, references)
    if len(pictures) < 2:
        return None
    gap = (pictures.mean(dim=0) - sentences.mean(dim=0)).norm()
    drawn = torch.linspace(0, len(pictures) - 1, min(len(pictures), DRAWN)).round().long()
    dots = tsne(torch.cat([pictures[drawn], sentences[drawn]])).tolist()
    return Map(dots[: len(drawn)], dots[len(drawn) :], float(gap))
