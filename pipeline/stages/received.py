"""Keep held-out pictures and their references as each text-only decoder receives them.

The report maps them with scikit-learn, which is reported to crash beside torch on macOS.
"""

import torch
from torch.nn import functional as F

from .. import layout
from ..encoding.features import ESTIMATED, like_batches, load_features, write_features
from ..models.model import load_model
from ..params import Params


@torch.inference_mode()
def main(params: Params, name: str) -> None:
    media = load_features(layout.features("media", params.references[name].dataset))
    references = load_features(layout.features("references", name))
    frames = dict(zip(media.ids, media.per_item(), strict=True))
    rows = [row for row, item in enumerate(references.ids) if item in frames]
    items = [frames[references.ids[row]] for row in rows]
    sentences = torch.from_numpy(references.vectors[rows]).float()
    found = []  # for each model, unit vectors [2 * items, d]: the pictures, then their references
    for entry in params.models:
        model, pictures = load_model(layout.model(entry)), torch.empty_like(sentences)
        for batch in like_batches(items, 32):
            seen = torch.stack([torch.from_numpy(items[index]) for index in batch]).float()
            pictures[batch] = F.normalize(model.method.project(seen, model.decoding).mean(dim=1))
        torch.manual_seed(0)
        vectors = torch.cat([pictures, model.method.augment(sentences)])
        found.append((entry, ESTIMATED, vectors.numpy()))
    write_features(layout.features("received", name), media.backbone, media.space, found)
