"""From features to captions in three steps. Both `predict` and `caption` come through here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from tqdm import tqdm

from ..encoding.features import like_batches
from ..hardware import Hardware
from ..methods import reranker
from ..methods.interface import Candidate, Condition
from ..models.model import Model
from .generate import Generated, Generator

BATCH = 64
MANY_BEAMS = 8  # above this, a quarter of the items fill a batch


@dataclass(frozen=True)
class Prediction:
    candidates: list[Candidate]  # best first
    concepts: list[str]
    nearest: list[str]
    confidence: float | None

    @property
    def caption(self) -> str:
        return self.candidates[0].caption


class Steps:
    """A model that is set up on its hardware, once, for any number of calls."""

    def __init__(self, model: Model, hardware: Hardware) -> None:
        if model.method.float32_only:
            hardware = replace(hardware, dtype=torch.float32)
        self._device, self._decoding = hardware.device, model.decoding
        self._method = model.method.to(hardware.device)
        self._search = model.decoding.but({"beam_size": model.method.beam_size(model.decoding)})
        self._generator = Generator(model, hardware)
        self._rerankers = {name: reranker(name) for name in model.decoding.rerank}

    @torch.inference_mode()
    def predict(self, items: Sequence[np.ndarray], lang: str) -> list[Prediction]:
        """Caption each of `items`, a [frames, d] array."""
        batches = like_batches(items, BATCH // 4 if self._search.beam_size > MANY_BEAMS else BATCH)
        predictions = {}
        for batch in tqdm(batches, "predict", unit="batch", delay=2, disable=len(items) <= BATCH):
            conditions = self.condition([items[index] for index in batch], lang)
            generated = self.generate(conditions)
            for index, condition, found in zip(batch, conditions, generated, strict=True):
                ranked = self.choose(found.candidates, condition)
                predictions[index] = Prediction(
                    ranked, found.concepts, condition.nearest, condition.confidence
                )
        return [predictions[index] for index in range(len(items))]

    def condition(self, items: Sequence[np.ndarray], lang: str) -> list[Condition]:
        """Step 1: what the decoder is shown. The items have equally many frames."""
        frames = torch.from_numpy(np.stack(items)).to(self._device, torch.float32)
        return self._method.condition(frames, lang, self._decoding)

    def generate(self, conditions: Sequence[Condition]) -> list[Generated]:
        """Step 2: beam search writes the candidates."""
        return self._generator(conditions, self._search)

    def choose(self, candidates: Sequence[Candidate], condition: Condition) -> list[Candidate]:
        """Step 3: the candidates with their scores, best first. A tie goes to the earlier."""
        scored = []
        for candidate in self._method.score(candidates, condition, self._decoding):
            added = {
                name: self._decoding.rerank[name] * float(score(candidate, condition))
                for name, score in self._rerankers.items()
            }
            scored.append(replace(candidate, scores=candidate.scores | added))
        return sorted(scored, key=lambda candidate: (not candidate.sound, -candidate.score))
