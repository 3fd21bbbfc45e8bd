"""V → P → T: from features to captions. Both `predict` and `caption` come through here."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from tqdm import tqdm

from ..hardware import Hardware
from ..models.model import Model
from ..models.prompts import nearest_concepts
from ..settings import Decoding
from .beam import beam_search

BATCH = 64


@dataclass(frozen=True)
class Prediction:
    caption: str
    concepts: list[str]


def predict(
    model: Model, items: Sequence[np.ndarray], lang: str, decoding: Decoding, hardware: Hardware
) -> list[Prediction]:
    """Caption each of `items`, a [frames, d] array."""
    decoder = model.decoder.to(hardware.device)
    concepts = model.concept_features.to(hardware.device, torch.float32)
    ids = torch.tensor(model.vocabulary.languages[lang], device=hardware.device)
    by_frames = defaultdict(list)  # pictures and videos cannot share a batch
    for index, item in enumerate(items):
        by_frames[len(item)].append(index)
    batches = [own[i : i + BATCH] for own in by_frames.values() for i in range(0, len(own), BATCH)]

    predictions = {}
    for batch in tqdm(batches, "predict", unit="batch", delay=2, disable=len(batches) < 3):
        features = torch.from_numpy(np.stack([items[index] for index in batch])).to(concepts)
        prompts = nearest_concepts(features, concepts, model.prompts)
        # In float32 on every machine: bfloat16's rounding depends on the batch's shape, and
        # would let a caption depend on the other files in the call.
        with torch.inference_mode():
            state = decoder.start(features, concepts[prompts], model.languages.index(lang))
            captions = beam_search(decoder, state, len(batch), ids, decoding, decoding.limit(lang))
        for index, tokens, rows in zip(batch, captions, prompts.tolist(), strict=True):
            caption = model.vocabulary.decode(tokens, lang)
            predictions[index] = Prediction(caption, [model.concepts[row] for row in rows])
    return [predictions[index] for index in range(len(items))]
