"""What a method decides, and the values that pass between the steps of captioning."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Self

import torch
from torch import Tensor

from ..encoding.index import Index
from ..errors import UserError
from ..settings import Decoding, MethodSettings


@dataclass(frozen=True)
class TrainingText:
    sentences: Mapping[str, Sequence[str]]  # by language, aligned; blank where there is none
    rows: Sequence[int]  # each sentence's row of `features`; a repeated sentence shares one
    features: Tensor  # [distinct sentences, d], float16
    index: Index | None = None  # `features` compressed, for a large corpus
    # By column, each sentence's value of a fact. The sentences have slots in the values' place.
    cells: Mapping[str, Sequence[str]] = field(default_factory=dict)
    backbone: str = ""  # the name of the one that made the features


@dataclass(frozen=True)
class Condition:
    """What a method makes of one picture or video, in one language."""

    lang: str
    features: Tensor  # [keys, d]: what the decoder is shown
    nearest: list[str] = field(default_factory=list)  # training sentences, nearest first
    confidence: float | None = None  # from 0 to 1: whether the training text has its like
    lead: tuple[str, str] | None = field(default=None, kw_only=True)  # a language, and its caption


@dataclass(frozen=True)
class Candidate:
    caption: str
    likelihood: float  # the decoder's log-probability, divided by the length penalty
    scores: dict[str, float] = field(default_factory=dict)  # the weighted terms of `score`
    sound: bool = True  # False puts it after all sound ones, whatever its score
    copied: bool | None = None  # whether it is a training sentence; None where that is not known

    @property
    def score(self) -> float:
        return sum(self.scores.values())


@dataclass(frozen=True, eq=False)
class Precedents:
    """Pictures whose captions the user has corrected."""

    pictures: Tensor  # [corrections, d], unit vectors on the CPU
    captions: Sequence[str]  # with slots for facts, as the training text has


@dataclass(frozen=True)
class Known:
    """What the user has said about a batch."""

    facts: Sequence[Mapping[str, str]]  # for each item, by column
    precedents: Precedents | None = None


Reranker = Callable[[Candidate, Condition], float]


class Method:
    """Shows the decoder the features as they are, keeps nothing, and takes the likeliest caption.

    A method overrides what it does otherwise. An instance never changes: it returns another.
    """

    files: ClassVar[tuple[str, ...]] = ()  # that `save` writes
    limits: ClassVar[tuple[str, ...]] = ()  # sentences for the model's card
    decoding_keys: ClassVar[tuple[str, ...]] = ("beam_size",)  # those that only some methods read
    float32_only: ClassVar[bool] = False  # for decoding

    def __init__(self, settings: MethodSettings) -> None:
        self.settings = settings

    # What the decoder is shown in training

    def choose_rows(self, rows: Tensor, neighbours: Tensor) -> Tensor:
        """For sentences [batch], those whose features are shown. `neighbours` is [sentences, N]."""
        return rows

    def augment(self, features: Tensor) -> Tensor:
        """Sentences' features [batch, d], as they stand in for pictures."""
        return features

    # What the model's folder keeps

    def finished(self, text: TrainingText) -> Self:
        return self

    def with_pairs(self, shown: Tensor, captions: Mapping[str, list[list[str]]]) -> Self:
        """For fine-tuning. `shown` [items, keys, d] is from `project`; captions are by item."""
        return self

    def with_precedents(self, precedents: Mapping[str, Precedents]) -> Self:
        """Keeping these pictures, by language, to follow them as it would corrections."""
        return self

    def with_unlabelled(self, pictures: Tensor) -> Self:
        """Having learnt from `pictures` [items, d], which have no captions."""
        raise UserError("Only `plus` can learn from unlabelled pictures.")

    def save(self, folder: Path) -> None:
        pass

    @classmethod
    def load(cls, settings: MethodSettings, folder: Path) -> Self:
        return cls(settings)

    # What the decoder is shown for a picture, and how a caption is chosen

    def to(self, device: torch.device) -> Self:
        return self

    def for_text(self) -> "Method":
        """The method for a sentence that stands in for a picture."""
        return self

    def project(self, frames: Tensor, decoding: Decoding) -> Tensor:
        """From [batch, frames, d] to what the decoder is shown, [batch, keys, d]."""
        return frames

    def condition(self, frames: Tensor, lang: str, decoding: Decoding) -> list[Condition]:
        return [Condition(lang, features) for features in self.project(frames, decoding)]

    def condition_knowing(
        self, known: Known, frames: Tensor, lang: str, decoding: Decoding
    ) -> list[Condition]:
        """As `condition`, for a method that can use the user's facts or corrections."""
        return self.condition(frames, lang, decoding)

    def beam_size(self, decoding: Decoding) -> int:
        return decoding.beam_size

    def leader(self, decoding: Decoding) -> str | None:
        """A language that is written first. Its caption is the `lead` of the others' conditions."""
        return None

    def quotes(self, condition: Condition, decoding: Decoding) -> list[str]:
        """Sentences that stand as candidates beside the decoder's."""
        return []

    def score(
        self, candidates: Sequence[Candidate], condition: Condition, decoding: Decoding
    ) -> list[Candidate]:
        """The same candidates, in their order, with their `scores`."""
        return [replace(c, scores={"likelihood": c.likelihood}) for c in candidates]

    # How far the best of the `ranked` candidates can be trusted

    def certainty(self, ranked: Sequence[Candidate], condition: Condition) -> float:
        """From 0 to 1. By default, the mean probability of a token."""
        return math.exp(min(ranked[0].likelihood, 0.0))

    def witnesses(
        self, ranked: Sequence[Candidate], condition: Condition
    ) -> list[tuple[str, float]]:
        """Sentences whose weights sum to 1. A word that few of them have is doubtful."""
        return [(candidate.caption, 1 / len(ranked)) for candidate in ranked]
