"""Let a text-only model learn from the cached features of pictures that have no captions."""

from dataclasses import replace

import numpy as np
import torch

from .. import layout
from ..errors import UserError
from ..methods.interface import Known
from ..models.model import load_with_media, save_model
from ..params import Params
from ..scoring.overlap import Seen


def main(params: Params, name: str) -> None:
    entry = params.adapted_models[name]
    folder, path = layout.model(entry.model), layout.features("media", entry.dataset)
    model, features = load_with_media(folder, path)
    pictures = np.stack([frames.mean(axis=0, dtype=np.float32) for frames in features.per_item()])
    learnt = model.learn(Known(unlabelled=torch.from_numpy(pictures)))
    if learnt.method is model.method:
        raise UserError(f"The method of {folder} learns nothing from unlabelled pictures.")
    seen = Seen.load(layout.seen(entry.model)).and_pictures(features.hashes).save(layout.seen(name))
    save_model(replace(learnt, seen=seen), layout.model(name))
