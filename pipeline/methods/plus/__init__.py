"""`plus`: trained as `paper` is, with a memory of its text to project onto and vote with."""

from dataclasses import replace
from pathlib import Path
from typing import Self

from torch import Tensor

from ...settings import MethodSettings
from ...text.claims import words_of
from ...text.row import Columns
from ...text.segment import SLOT
from ..interface import Candidate, Judgement, Known
from ..paper import Paper
from ..plus_settings import LITTLE_TEXT, PlusDecoding
from .columns import predicted_keywords, predicted_values
from .combine import with_combinations
from .held_out import fit_vote, without
from .hubs import with_unlabelled
from .known_pictures import OF_CORRECTIONS, OF_PAIRS, with_pictures
from .memory import Memory, load_memory, save_memory
from .outsiders import new_titles, novelty, outsiders
from .recall import Recalled, recall_batch, with_quotes, with_votes
from .remember import remember_corpus, with_pairs

MISSED = 0.7  # the share of new things that the corpus's words do not fit
MAYBE_NEW = 0.5  # the novelty from which nouns are offered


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

    @property
    def columns(self) -> Columns:
        return self.memory.columns

    def learn(self, known: Known, decoding: PlusDecoding) -> Self:
        memory = remember_corpus(known.text) if known.text else self.memory
        if known.pairs:
            memory = with_pairs(memory, known.pairs, decoding.temperature)
        if known.unlabelled is not None:
            memory = with_unlabelled(memory, known.unlabelled)
        for lang, own in known.held_out.items():
            memory = without(memory, lang, own.captions)
        return type(self)(self.settings, memory)

    def tuning(self, known: Known, decoding: PlusDecoding) -> dict[str, float]:
        return fit_vote(self.memory, known, decoding)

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
        batch = recall_batch(frames, memory, lang, known, decoding)
        if decoding.claims and len(memory.bank) < LITTLE_TEXT and memory.wording(lang).are_titles:
            batch = [*map(with_combinations, batch)]
        if lang in memory.pairs:
            batch = with_pictures(batch, memory.pairs[lang], decoding.even, OF_PAIRS)
        if lang in known.pairs:  # corrections, which count however little the old pictures tell
            batch = with_pictures(batch, known.pairs[lang], PlusDecoding().even, OF_CORRECTIONS)
        batch = with_quotes(with_votes(batch))
        if not (memory.values and known.facts):
            return batch
        return [
            replace(recalled, features=memory.values.added(recalled.features, facts))
            for recalled, facts in zip(batch, known.facts, strict=True)
        ]

    def mark(self, candidate: Candidate, recalled: Recalled) -> Candidate:
        text, wording = candidate.template, recalled.wording
        sound = text in recalled.vouched or wording.consensus.is_sound(wording.plain([text])[0])
        return replace(candidate, sound=sound, copied=wording.has(text) and not SLOT.search(text))

    def judge(self, ranked: list[Candidate], recalled: Recalled, given: str) -> Judgement:
        certainty, stems = recalled.judge(ranked[0].template, given)
        # The vote is among the things that the model knows, and this may be none of them.
        lead, nouns = outsiders(recalled)
        new = novelty(lead, recalled)
        fits, familiar = 1 - MISSED * new, max(recalled.confidence or 0.0, recalled.like_known)
        return Judgement(
            min(certainty * fits, familiar),
            words_of(ranked[0].caption, stems, recalled.wording.reader),
            new_titles(ranked, recalled, nouns) if new > MAYBE_NEW else (),
            predicted_values(ranked[0], recalled, min(fits, familiar)),
            predicted_keywords(ranked, recalled),
        )


METHOD = Plus
