"""V → P → T: from features to captions. Both `predict` and `caption` come through here."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from ..encoding.features import like_batches
from ..hardware import Hardware
from ..models.bank import Bank
from ..models.model import Model
from ..settings import Decoding
from .choose import Chooser
from .recall import recall
from .write import Writer

BATCH = 64
NEAREST = 5  # training sentences that come with a caption

_chooser = lru_cache(8)(Chooser)  # it reads the whole memory, and files come batch by batch


@dataclass(frozen=True)
class Prediction:
    caption: str
    concepts: list[str]
    # From a model with a memory
    nearest: list[str] = field(default_factory=list)
    confidence: float | None = None
    copied: bool | None = None


def predict(
    model: Model, items: Sequence[np.ndarray], lang: str, decoding: Decoding, hardware: Hardware
) -> list[Prediction]:
    """Caption each of `items`, a [frames, d] array."""
    bank = model.memory.bank.to(hardware.device) if model.memory else None
    size = BATCH // 4 if model.memory else BATCH  # its many beams fill a batch sooner
    batches = like_batches(items, size)
    write = Writer(model, lang, hardware)

    predictions: dict[int, Prediction] = {}
    for batch in tqdm(batches, "predict", unit="batch", delay=2, disable=len(items) <= BATCH):
        frames = torch.from_numpy(np.stack([items[index] for index in batch]))
        found = _predict(write, frames.to(hardware.device, torch.float32), bank, decoding)
        predictions |= zip(batch, found, strict=True)
    return [predictions[index] for index in range(len(items))]


@torch.inference_mode()
def _predict(
    write: Writer, frames: Tensor, bank: Bank | None, decoding: Decoding
) -> list[Prediction]:
    """frames [batch, frames, d]; `bank` is that of the model's memory, on their device."""
    model, lang = write.model, write.lang
    if model.memory is None or bank is None:
        return [Prediction(own.captions[0], own.concepts) for own in write(frames, decoding)]
    wide = decoding.but({"beam_size": decoding.candidates})
    projected, similarities = bank.scan(frames, decoding.temperature)
    written = write(projected, wide)
    chooser, predictions = _chooser(model.memory, lang), []
    for own, recalled in zip(
        written, recall(frames, similarities, model.memory, lang, decoding), strict=True
    ):
        priors = [decoding.likelihood * score for score in own.scores]
        caption = chooser.choose(
            own.captions, recalled, decoding.evidence, decoding.copy_penalty, priors
        )
        nearest = list(dict.fromkeys(recalled.sentences))[:NEAREST]
        copied = chooser.is_copy(caption)
        predictions.append(Prediction(caption, own.concepts, nearest, recalled.confidence, copied))
    return predictions
