"""The one record of a result: for Python, JSON, tables and the pages. It needs no torch."""

from contextlib import suppress
from dataclasses import dataclass, field

from ..errors import UserError
from ..text.row import Keyword, Value


@dataclass(frozen=True)
class Caption:
    path: str  # for a picture in memory, its place among the inputs, as in `<picture 0>`
    lang: str
    caption: str
    concepts: list[str]  # the prompts, nearest first; empty for a model without prompts
    nearest: list[str]  # training sentences, nearest first; empty for `paper`
    confidence: float | None  # from 0 to 1, or None for `paper`
    certainty: float | None = None  # from 0 to 1: the probability that no claim is wrong
    doubtful_words: list[str] = field(default_factory=list)  # as they stand in the caption
    alternatives: list[str] = field(default_factory=list)  # best first, where they were asked for
    corrected: bool = False  # whether the caption is the user's own
    new: list[str] = field(default_factory=list)  # the alternatives that name what the corpus lacks
    columns: dict[str, Value] = field(default_factory=dict)  # those that the model predicts
    keywords: list[Keyword] = field(default_factory=list)  # the likeliest first

    @property
    def doubtful(self) -> bool:
        """Whether the training text seems to have nothing like the picture."""
        return self.confidence is not None and self.confidence < 0.5

    def reaches(self, level: float | None) -> bool:
        """Whether its certainty is at least `level`. The user's own caption reaches any."""
        return self.corrected or (self.certainty or 0) >= (level or 0)


@dataclass(frozen=True)
class TextCaption:
    text: str  # the sentence that stood in for a picture
    lang: str
    caption: str
    concepts: list[str]


@dataclass(frozen=True)
class Unreadable:
    path: str
    error: str


class Unmet(Unreadable):
    """An input that was read, and for which no caption meets the request."""


def certainty_level(given: str | float | None) -> float | None:
    if given is None:
        return None
    with suppress(ValueError):
        if 0 <= (level := float(str(given).replace(",", "."))) <= 1:
            return level
    raise UserError(f"A certainty is a number from 0 to 1, such as 0.9 for 90%, and not {given!r}.")
