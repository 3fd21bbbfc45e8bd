"""What a method decides, and the values that pass between the steps of captioning."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from ..encoding.features import Features
from ..encoding.index import Index
from ..settings import Decoding, MethodSettings
from ..text.claims import ClaimReader, words_of
from ..text.row import Columns, Keyword, Row, Value
from ..text.vote import Votes


@dataclass(frozen=True)
class TrainingText:
    sentences: Mapping[str, Sequence[str]]  # by language, aligned; blank where there is none
    rows: Sequence[int]  # each sentence's row of `features`; a repeated sentence shares one
    features: Tensor  # [distinct sentences, d], float16
    index: Index | None = None  # `features` compressed, for a large corpus
    # By column, each sentence's value of a fact. The sentences have slots in the values' place.
    cells: Mapping[str, Sequence[str]] = field(default_factory=dict)
    backbone: str = ""  # the name of the one that made the features
    nouns: Features | None = None  # everyday ones, to tell what the text lacks
    columns: Columns = field(default_factory=Columns)  # to fill beside the caption


@dataclass(frozen=True, eq=False)
class Precedents:
    """Pictures whose captions are known: the pairs of training, or corrections."""

    pictures: Tensor  # [captions, d], unit vectors on the CPU
    captions: Sequence[str]  # with slots for facts, as the training text has
    rows: Sequence[Row] = ()  # for each caption, or for none: its picture's values of the columns

    def joined(self, other: "Precedents | None") -> "Precedents":
        if not other:
            return self
        pictures = torch.cat([other.pictures, self.pictures])
        rows = [row for own in (other, self) for row in own.rows or [{}] * len(own.captions)]
        return Precedents(pictures, [*other.captions, *self.captions], rows)


@dataclass(frozen=True)
class Known:
    """What the user knows. A method reads the parts that it has a use for."""

    text: TrainingText | None = None
    pairs: Mapping[str, Precedents] = field(default_factory=dict)  # by language
    held_out: Mapping[str, Precedents] = field(default_factory=dict)  # pairs to be kept from
    unlabelled: Tensor | None = None  # [pictures, d]
    facts: Sequence[Mapping[str, str]] = ()  # for each item of a batch, by column
    rows: Sequence[Row] = ()  # for each item, the values that it already has in the model's columns


@dataclass(frozen=True, kw_only=True)
class Condition:
    """What a method makes of one picture or video, in one language. Scorers read it."""

    lang: str
    features: Tensor  # [keys, d]: what the decoder is shown
    picture: Tensor  # [d]: the backbone's unit vector, on the CPU
    nearest: list[str] = field(default_factory=list)  # training sentences, nearest first
    confidence: float | None = None  # from 0 to 1: whether the training text has its like
    quotes: list[str] = field(default_factory=list)  # candidates beside the decoder's
    lead: str | None = None  # the caption in the model's first language, if that is written first
    embed: Callable[[Sequence[str]], Tensor] | None = None  # the backbone's text tower


@dataclass(frozen=True)
class Candidate:
    caption: str
    likelihood: float  # the decoder's log-probability, divided by the length penalty
    scores: dict[str, float] = field(default_factory=dict)  # the weighted terms of `score`
    sound: bool = True  # False puts it after all sound ones, whatever its score
    copied: bool | None = None  # whether it is a training sentence; None where that is not known
    template: str = field(default="", repr=False)  # the caption with slots for its facts

    @property
    def score(self) -> float:
        return sum(self.scores.values())


class Judgement(NamedTuple):
    """Of the best candidate."""

    certainty: float
    doubtful_words: list[str]
    new: Sequence[str] = ()  # templates of alternatives, which name what the corpus may lack
    columns: Mapping[str, Value] = MappingProxyType({})
    keywords: Sequence[Keyword] = ()


# For each picture of a batch, a number for each of its candidates, higher for a better one.
# It also gets the pictures' conditions, of its method's kind.
Scorer = Callable[[Sequence[Sequence[Candidate]], Sequence[Any]], Sequence[Sequence[float]]]


class Method:
    """Shows the decoder the features as they are, keeps nothing, and takes the likeliest caption.

    A method overrides what it does otherwise. An instance never changes: it returns another.
    """

    decoding: ClassVar[type[Decoding]] = Decoding  # its settings, which also name its scorers
    files: ClassVar[tuple[str, ...]] = ()  # that `save` writes

    def __init__(self, settings: MethodSettings) -> None:
        self.settings = settings

    @property
    def columns(self) -> Columns:
        return Columns()

    # What the decoder is shown in training

    def choose_rows(self, rows: Tensor, neighbours: Tensor) -> Tensor:
        """For sentences [batch], those whose features are shown. `neighbours` is [sentences, N]."""
        return rows

    def augment(self, features: Tensor) -> Tensor:
        """Sentences' features [batch, d], as they stand in for pictures."""
        return features

    # What the model's folder keeps

    def learn(self, known: Known, decoding: Any) -> Self:
        return self

    def tuning(self, known: Known, decoding: Any) -> dict[str, Any]:
        """The keys of `decoding` that suit the pairs that were held out."""
        return {}

    def save(self, folder: Path) -> None:
        pass

    @classmethod
    def load(cls, settings: MethodSettings, folder: Path) -> Self:
        return cls(settings)

    # What the decoder is shown for a picture, and what is said of its captions

    def project(self, frames: Tensor, decoding: Any) -> Tensor:
        """From [batch, frames, d] to what the decoder is shown, [batch, keys, d]."""
        return frames

    def condition(
        self, frames: Tensor, lang: str, known: Known, decoding: Any
    ) -> Sequence[Condition]:
        both = zip(self.project(frames, decoding), pooled(frames).cpu(), strict=True)
        return [Condition(lang=lang, features=shown, picture=picture) for shown, picture in both]

    def mark(self, candidate: Candidate, condition: Any) -> Candidate:
        """With its `sound` and `copied`."""
        return candidate

    def judge(self, ranked: list[Candidate], condition: Any, given: str) -> Judgement:
        """The words of `given` are the user's. By default, the mean probability of a token."""
        best, reader = ranked[0], ClaimReader(condition.lang, set())
        beams = Votes.equal(reader, [[candidate.template for candidate in ranked]])
        doubtful = words_of(best.caption, beams.judge(0, best.template, 2, given)[1], reader)
        return Judgement(math.exp(min(best.likelihood, 0.0)), doubtful)


def pooled(frames: Tensor) -> Tensor:
    """From [batch, frames, d] to unit vectors [batch, d]."""
    return F.normalize(frames.mean(dim=1), dim=-1)
