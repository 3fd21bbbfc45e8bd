"""What `plus` recalls for a picture: its projection, and the sentences that vote on its claims."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from ...text.row import Row
from ...text.vote import Votes
from ..interface import Condition, Known, pooled
from ..plus_settings import PlusDecoding
from .memory import Memory
from .wording import Wording

NEAREST = 5  # training sentences that come with a caption
PANEL = 4.0  # at most, for the certainty. With more, a common template would seem certain
BLIND = 0.8  # the share of the sentences' vote that follows the corpus's habits
GIVEN = 6.0  # a sentence whose row has a given value weighs e to this times more


@dataclass(frozen=True, kw_only=True)
class Recalled(Condition):
    memory: Memory
    decoding: PlusDecoding
    item: int  # its place in its batch
    voters: list[str]  # the corpus's come first, nearest first
    weights: np.ndarray  # they sum to 1
    rows: list[Row]  # each voter's values of the model's columns
    row: Row  # the picture's own, as far as they are given
    similarity: float  # the nearest sentence's
    like_known: float = 0.0  # the share of the vote that pictures with known captions have
    vouched: frozenset[str] = frozenset()  # voters from outside the corpus
    counted: Votes | None = None

    @property
    def wording(self) -> Wording:
        return self.memory.wording(self.lang)

    @property
    def votes(self) -> Votes:
        """Of the whole batch."""
        assert self.counted, "the votes are counted when all the voters have joined"
        return self.counted

    @property
    def panel(self) -> float:
        """For the certainty. Known pictures' captions are better witnesses, and count twice."""
        return (self.decoding.panel or min(self.wording.panel, PANEL)) * (1 + self.like_known)

    def judge(self, template: str, given: str = "") -> tuple[float, set[str]]:
        return self.votes.judge(self.item, template, self.panel, given)

    def joined_by(self, voters: list[str], weights: np.ndarray, rows: list[Row]) -> Self:
        """With more voters, whose weights the others make room for."""
        return replace(
            self,
            voters=self.voters + voters,
            weights=np.concatenate([(1 - weights.sum()) * self.weights, weights]),
            rows=self.rows + rows,
            vouched=self.vouched.union(voters),
        )


def recall_batch(
    frames: Tensor, memory: Memory, lang: str, known: Known, decoding: PlusDecoding
) -> list[Recalled]:
    """For frames [batch, frames, d]."""
    lift = _lift(memory, known, len(frames), frames.device)
    projected, similarities = memory.bank.scan(frames, decoding.temperature, lift)
    confidences = memory.calibration.confidences(similarities)

    written = memory.written[lang]
    odds = memory.bank.unbiased(similarities) / decoding.vote_temperature
    odds = (odds + lift).where(written.to(frames.device), -torch.inf)
    odds, nearest = odds.topk(min(decoding.voters, int(written.sum())))
    weights, sentences = odds.softmax(dim=-1).cpu().numpy(), memory.sentences[lang]
    pictures, highest = pooled(frames).cpu(), similarities.amax(dim=1).tolist()
    return [
        Recalled(
            lang=lang,
            features=projected[item],
            picture=pictures[item],
            nearest=_nearest(memory, lang, rows),
            confidence=round(confidences[item], 3),
            memory=memory,
            decoding=decoding,
            item=item,
            voters=[sentences[row] for row in rows],
            weights=weights[item],
            rows=[*map(memory.columns.row, rows)],
            row=known.rows[item] if known.rows else {},
            similarity=highest[item],
        )
        for item, rows in enumerate(nearest.tolist())
    ]


def with_votes(batch: Sequence[Recalled]) -> list[Recalled]:
    """Counted for the whole batch at once, on its device."""
    wording, like = batch[0].wording, batch[0].features
    weights = torch.from_numpy(np.concatenate([own.weights for own in batch])).to(like)
    blind = like.new_tensor([BLIND * (1 - own.like_known) for own in batch])
    votes = Votes(wording.reader, [own.voters for own in batch], weights, wording.everyone, blind)
    return [replace(own, counted=votes) for own in batch]


def with_quotes(batch: Sequence[Recalled]) -> list[Recalled]:
    """Voters stand as candidates: known pictures' captions, and the best or nearest sentences."""
    votes, wording, decoding, found = batch[0].votes, batch[0].wording, batch[0].decoding, []
    gains = votes.gains(votes.voters, wording.panel, wording.worth) if decoding.claims else None
    for own in batch:
        merit = own.weights + gains[own.item] if gains else own.weights  # weights break the ties
        ranked = list(dict.fromkeys(own.voters[row] for row in np.argsort(-merit, kind="stable")))
        vouched = [text for text in ranked[:NEAREST] if text in own.vouched]
        found.append(replace(own, quotes=list(dict.fromkeys(ranked[: decoding.quotes] + vouched))))
    return found


def _lift(memory: Memory, known: Known, items: int, device: torch.device) -> Tensor:
    """[items, sentences]: the logarithm of each sentence's gain in weight by what is given."""
    lift = torch.zeros(items, len(memory.bank), device=device)
    if memory.values and known.facts:
        lift += memory.values.lift(known.facts, device)
    for item, row in enumerate(known.rows):
        for column, cell in row.items():
            for value in cell:
                lift[item, memory.columns.sentences_with(column, value)] += GIVEN / len(cell)
    return lift


def _nearest(memory: Memory, lang: str, rows: list[int]) -> list[str]:
    """The first that differ, as the corpus has them."""
    texts, values, found = memory.sentences[lang], memory.values, dict[str, None]()
    for row in rows:
        found[values.restored(texts[row], row) if values else texts[row]] = None
        if len(found) == NEAREST:
            break
    return list(found)
