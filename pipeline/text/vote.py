"""The vote that gives each of a caption's claims a probability."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
import torch
from torch import Tensor

from .claims import ClaimReader
from .tally import Tally, owned, owners_of, stacked, sums

WORD_SHARE = 0.27  # of the vote, from which a word is worth saying
PAIR_GAIN = 2.0  # what a pair counts, beside a word
DOUBTFUL = 0.7  # the probability below which a claim's words are marked
LEAST_KEPT = 0.25  # of a share for the certainty, however common its claim is in the corpus


@dataclass(frozen=True, eq=False)
class Votes:
    """For each picture of a batch, sentences that describe it more or less.

    Each leaves out much that is true, so a claim counts as true if any of a `panel` of them, drawn
    by their weights, makes it.
    """

    reader: ClaimReader
    voters: Sequence[Sequence[str]]
    weights: Tensor  # of all the voters, end to end. Each picture's sum to 1
    corpus: "Votes | None" = None  # of all the sentences alike, as for one picture
    blind: Tensor | None = None  # [pictures]: the share that follows `corpus`, whatever is shown

    @classmethod
    def equal(cls, reader: ClaimReader, voters: Sequence[Sequence[str]]) -> Self:
        return cls(reader, voters, torch.tensor([1 / len(own) for own in voters for _ in own]))

    @cached_property
    def tally(self) -> Tally:
        device = self.weights.device
        read = map(self.reader.read, chain(*self.voters))
        claims, rows = stacked([own.supports for own in read], device)
        return Tally.of(owned(claims, owners_of(self.voters, device)[rows]), self.weights[rows])

    @cached_property
    def _habits(self) -> Tally | None:
        """The corpus's tally, on this batch's device."""
        if not self.corpus:
            return None
        return Tally(*(part.to(self.weights.device) for part in self.corpus.tally))

    def share(self, picture: int, words: Mapping[str, int]) -> list[float]:
        """Of the vote, for each of a sentence's words."""
        claims = torch.tensor([*words.values()], dtype=torch.long, device=self.weights.device)
        return self.tally(owned(claims, picture)).tolist()

    def probabilities(
        self, claims: Tensor, pictures: Tensor | int, panel: float, least: float = 0.0
    ) -> Tensor:
        shares = self.tally(owned(claims, pictures)).clamp(max=1)
        if self._habits and self.blind is not None:  # a common claim gets votes where it is false
            blind = self.blind[pictures]
            seen = (shares - blind * self._habits(owned(claims, 0))) / (1 - blind)
            shares = seen.clamp(least * shares, shares)
        return 1 - (1 - shares) ** panel

    def gains(
        self, templates: Sequence[Sequence[str]], panel: float, worth: float
    ) -> list[np.ndarray]:
        """For each picture's templates, their claims' probability beyond what is worth saying.

        `worth` is the probability from which a pair is. Pairs that stand apart do not count: to
        avoid them, a caption would leave out where its subject is.
        """
        device, sizes = self.weights.device, [*map(len, templates)]
        claims, rows = stacked([self.reader.read(text).made for text in chain(*templates)], device)
        found = self.probabilities(claims[:, 0], owners_of(templates, device)[rows], panel)
        as_word, as_pair = found - 1 + (1 - WORD_SHARE) ** panel, PAIR_GAIN * (found - worth)
        gains = sums(as_word.where(claims[:, 1] == claims[:, 2], as_pair), rows, sum(sizes))
        return [own.numpy() for own in gains.cpu().split(sizes)]

    def judge(
        self, picture: int, template: str, panel: float, given: str = ""
    ) -> tuple[float, set[str]]:
        """The probability that no claim is wrong, and the doubtful stems. `given` is true."""
        said, true = self.reader.read(template), [*self.reader.read(given).words.values()]
        claims = np.vstack([said.made, said.apart])
        claims = claims[~np.isin(claims, true).any(axis=1)]
        asked = torch.from_numpy(claims).to(self.weights.device)
        own, first, second = self.probabilities(asked, picture, panel, LEAST_KEPT).cpu().numpy().T
        # What is left to doubt of a pair whose words are true: whether they belong together.
        is_pair = claims[:, 1] != claims[:, 2]
        factors = np.where(is_pair, own / (first * second).clip(min=1e-9), own).clip(max=1)
        blamed = (factors < DOUBTFUL) & ~(is_pair & (np.minimum(first, second) < DOUBTFUL))
        doubtful = {stem for stem, word in said.words.items() if word in claims[blamed]}
        return float(factors.prod()), doubtful
