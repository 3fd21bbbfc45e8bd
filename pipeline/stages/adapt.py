"""Let a text-only model learn from the cached features of pictures that have no captions."""

from dataclasses import replace

import numpy as np
import torch

from .. import layout
from ..encoding.features import load_features, require_same_backbone
from ..models.model import load_model, save_model
from ..params import Params
from ..scoring.overlap import Seen


def main(params: Params, name: str) -> None:
    entry = params.adapted_models[name]
    folder, path = layout.model(entry.model), layout.features("media", entry.dataset)
    model, features = load_model(folder), load_features(path)
    require_same_backbone({folder: model.backbone, path: features.backbone})
    model.check_preprocessing(features.preprocessing)
    pictures = np.stack([frames.mean(axis=0, dtype=np.float32) for frames in features.per_item()])
    method = model.method.with_unlabelled(torch.from_numpy(pictures))
    seen = Seen.load(layout.seen(entry.model)).and_pictures(features.hashes).save(layout.seen(name))
    save_model(replace(model, method=method, seen=seen), layout.model(name))
