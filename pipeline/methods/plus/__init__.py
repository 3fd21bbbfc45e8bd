"""`plus`: trained as `paper` is, with a memory of the training text to project onto and vote with.

Fitting a decoder depends on this file, and on none of the others in its folder.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from ...settings import Decoding, MethodSettings
from ..interface import Candidate, Condition, Known, Method, Precedents, TrainingText
from ..paper import Paper
from .certainty import certainty
from .hubs import hub_bias
from .memory import Memory, load_memory, save_memory
from .precedents import follow_precedents
from .recall import Recalled, recall_batch
from .remember import remember_corpus, with_pairs
from .vote import Vote


class Plus(Paper):
    files = ("memory.json", "memory.safetensors")
    limits = (
        "**This folder holds the sentences that the model learnt from.** "
        "Whoever gets it can read them.",
        "`confidence` says whether that text has anything like the picture, "
        "and `certainty` how likely its caption is to be good.",
    )
    decoding_keys = (
        *("temperature", "candidates", "voters", "vote_temperature"),
        *("evidence", "likelihood", "copy_penalty", "detail", "quotes", "known_runs", "follow"),
    )
    # The projection's last bits follow the batch's shape, and bfloat16 would magnify them.
    float32_only = True

    def __init__(self, settings: MethodSettings, memory: Memory | None = None) -> None:
        super().__init__(settings)
        self._memory = memory
        self._votes: dict[str, Vote] = {}  # by language: each reads the whole memory once

    @property
    def memory(self) -> Memory:
        assert self._memory, "a model has no memory before it is finished"
        return self._memory

    def finished(self, text: TrainingText) -> Self:
        return type(self)(self.settings, remember_corpus(text))

    def with_pairs(self, shown: Tensor, captions: Mapping[str, list[list[str]]]) -> Self:
        return type(self)(self.settings, with_pairs(self.memory, shown[:, 0], captions))

    def with_precedents(self, precedents: Mapping[str, Precedents]) -> Self:
        pairs = self.memory.pairs | dict(precedents)
        return type(self)(self.settings, replace(self.memory, pairs=pairs))

    def with_unlabelled(self, pictures: Tensor) -> Self:
        memory = self.memory
        bank = replace(memory.bank, bias=hub_bias(memory.bank, pictures, memory.confidence))
        return type(self)(self.settings, replace(memory, bank=bank))

    def save(self, folder: Path) -> None:
        save_memory(self.memory, folder)

    @classmethod
    def load(cls, settings: MethodSettings, folder: Path) -> Self:
        return cls(settings, load_memory(folder))

    def to(self, device: torch.device) -> Self:
        moved = copy(self)  # it shares the votes, which stay on the CPU
        moved._memory = replace(self.memory, bank=self.memory.bank.to(device))
        return moved

    def for_text(self) -> Method:
        """A sentence's feature needs no projection."""
        return Paper(self.settings)

    def project(self, frames: Tensor, decoding: Decoding) -> Tensor:
        return self.memory.bank.scan(frames, decoding.temperature)[0]

    def condition(self, frames: Tensor, lang: str, decoding: Decoding) -> list[Condition]:
        return self.condition_knowing(Known([{}] * len(frames)), frames, lang, decoding)

    def condition_knowing(
        self, known: Known, frames: Tensor, lang: str, decoding: Decoding
    ) -> list[Condition]:
        memory = self.memory
        batch = recall_batch(frames, memory, lang, decoding, known.facts)
        if precedents := [own for own in (memory.pairs.get(lang), known.precedents) if own]:
            batch = follow_precedents(batch, precedents, self._vote(lang))
        if not memory.values:
            return [*batch]
        return [
            replace(recalled, features=memory.values.added(recalled.features, facts))
            for recalled, facts in zip(batch, known.facts, strict=True)
        ]

    def beam_size(self, decoding: Decoding) -> int:
        return decoding.candidates

    def leader(self, decoding: Decoding) -> str | None:
        return next(iter(self.memory.sentences)) if decoding.follow else None

    def quotes(self, condition: Condition, decoding: Decoding) -> list[str]:
        assert isinstance(condition, Recalled)
        nearest = list(dict.fromkeys(condition.voters))[: decoding.quotes]
        return list(dict.fromkeys(condition.precedents + nearest))

    def score(
        self, candidates: Sequence[Candidate], condition: Condition, decoding: Decoding
    ) -> list[Candidate]:
        assert isinstance(condition, Recalled)
        scored = self._vote(condition.lang).score(candidates, condition, decoding)
        if condition.lead is None:
            return scored
        lang, caption = condition.lead
        meaning = self._vote(lang).meanings([caption])[0]
        return self._vote(condition.lang).following(scored, meaning, decoding.follow)

    def witnesses(
        self, ranked: Sequence[Candidate], condition: Condition
    ) -> list[tuple[str, float]]:
        assert isinstance(condition, Recalled)
        return list(zip(condition.voters, condition.weights.tolist(), strict=True))

    def certainty(self, ranked: Sequence[Candidate], condition: Condition) -> float:
        return certainty(ranked[0])

    def _vote(self, lang: str) -> Vote:
        if lang not in self._votes:
            self._votes[lang] = Vote(self.memory, lang)
        return self._votes[lang]


METHOD = Plus
