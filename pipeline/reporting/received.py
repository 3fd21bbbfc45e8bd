"""Figure 4's features: held-out pictures and their references, as each decoder receives them.

A stage of its own, as torch and scikit-learn's t-SNE are reported to crash together on macOS.
"""

from collections.abc import Iterable, Iterator

import torch
from torch.nn import functional as F

from .. import layout
from ..encoding.features import ESTIMATED, Features, Item, like_batches
from ..models.model import load_model


@torch.inference_mode()
def received(models: Iterable[str], media: Features, references: Features) -> Iterator[Item]:
    """For each model, unit vectors [2 * items, d]: the pictures, and then their references."""
    frames = dict(zip(media.ids, media.per_item(), strict=True))
    rows = [row for row, item in enumerate(references.ids) if item in frames]
    items = [frames[references.ids[row]] for row in rows]
    sentences = torch.from_numpy(references.vectors[rows]).float()
    for name in models:
        model, pictures = load_model(layout.model(name)), torch.empty_like(sentences)
        for batch in like_batches(items, 32):
            seen = torch.stack([torch.from_numpy(items[index]) for index in batch]).float()
            pictures[batch] = F.normalize(model.method.project(seen, model.decoding).mean(dim=1))
        torch.manual_seed(0)
        yield name, ESTIMATED, torch.cat([pictures, model.method.augment(sentences)]).numpy()
