"""`plus`: trained as `paper` is, with a memory of its text to project onto and vote with."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

from torch import Tensor

from ...settings import MethodSettings
from ...text.doubt import doubtful_words
from ...text.segment import SLOT
from ..interface import Candidate, Known
from ..paper import Paper
from ..plus_settings import PlusDecoding
from .hubs import with_unlabelled
from .memory import Memory, load_memory, save_memory
from .precedents import follow_precedents
from .recall import Recalled, recall_batch
from .remember import remember_corpus, with_pairs


class Plus(Paper):
    decoding = PlusDecoding
    files = ("memory.json", "memory.safetensors")

    def __init__(self, settings: MethodSettings, memory: Memory | None = None) -> None:
        super().__init__(settings)
        self._memory = memory

    @property
    def memory(self) -> Memory:
        assert self._memory, "a model has no memory before it has learnt its text"
        return self._memory

    def learn(self, known: Known, decoding: PlusDecoding) -> Self:
        memory = remember_corpus(known.text) if known.text else self.memory
        if known.pairs:
            memory = with_pairs(memory, known.pairs, decoding.temperature)
        if known.unlabelled is not None:
            memory = with_unlabelled(memory, known.unlabelled)
        return type(self)(self.settings, memory)

    def save(self, folder: Path) -> None:
        save_memory(self.memory, folder)

    @classmethod
    def load(cls, settings: MethodSettings, folder: Path) -> Self:
        return cls(settings, load_memory(folder))

    def project(self, frames: Tensor, decoding: PlusDecoding) -> Tensor:
        return self.memory.bank.scan(frames, decoding.temperature)[0]

    def condition(
        self, frames: Tensor, lang: str, known: Known, decoding: PlusDecoding
    ) -> list[Recalled]:
        memory = self.memory
        batch = recall_batch(frames, memory, lang, decoding, known.facts)
        if precedents := [pairs[lang] for pairs in (memory.pairs, known.pairs) if lang in pairs]:
            batch = follow_precedents(batch, precedents)
        if not (memory.values and known.facts):
            return batch
        return [
            replace(recalled, features=memory.values.added(recalled.features, facts))
            for recalled, facts in zip(batch, known.facts, strict=True)
        ]

    def mark(self, candidate: Candidate, recalled: Recalled) -> Candidate:
        text, wording = candidate.template, recalled.wording
        # The user's own wording is sound, unless a new word in it might be a fact's value.
        users = text in recalled.precedents and not self.memory.values
        sound = users or wording.consensus.is_sound(wording.plain([text])[0])
        return replace(candidate, sound=sound, copied=wording.has(text) and not SLOT.search(text))

    def judge(
        self, ranked: Sequence[Candidate], recalled: Recalled, given: str
    ) -> tuple[float, list[str]]:
        # From a logistic regression on validation pictures, for a CIDEr above the median.
        odds = 2.4 + 1.6 * ranked[0].scores["consensus"] + 3.0 * ranked[0].scores["evidence"]
        votes = list(zip(recalled.voters, recalled.weights.tolist(), strict=True))
        doubtful = doubtful_words(ranked[0].caption, votes, given, recalled.lang)
        return (1 + math.tanh(odds / 2)) / 2, doubtful


METHOD = Plus
