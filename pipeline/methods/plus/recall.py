"""What `plus` recalls for a picture: its projection, and the sentences that vote on its claims."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from ...text.claims import Vote
from ...text.row import Row
from ..interface import Condition, Known, pooled
from ..plus_settings import PlusDecoding
from .memory import Memory
from .wording import Wording

NEAREST = 5  # training sentences that come with a caption
PANEL = 3.0  # at most, for the certainty. With more, a common template would seem certain
BLIND = 0.8  # the share of the sentences' vote that follows the corpus's habits
GIVEN = 6.0  # a sentence whose row has a given value weighs e to this times more


@dataclass(frozen=True, kw_only=True)
class Recalled(Condition):
    memory: Memory
    decoding: PlusDecoding
    vote: Vote  # the corpus's voters come first, nearest first
    rows: list[Row]  # each voter's values of the model's columns
    row: Row  # the picture's own, as far as they are given
    similarity: float  # the nearest sentence's
    like_known: float = 0.0  # the share of the vote that pictures with known captions have
    vouched: frozenset[str] = field(default_factory=frozenset)  # voters from outside the corpus

    @property
    def wording(self) -> Wording:
        return self.memory.wording(self.lang)

    def joined_by(self, voters: list[str], weights: np.ndarray, rows: list[Row]) -> Self:
        """With more voters, whose weights the others make room for."""
        vote = self.vote
        blind = vote.blind * (1 - weights.sum())
        weights = np.concatenate([(1 - weights.sum()) * vote.weights, weights])
        vote = replace(vote, voters=[*vote.voters, *voters], weights=weights, blind=blind)
        return replace(self, vote=vote, rows=self.rows + rows, vouched=self.vouched.union(voters))


def recall_batch(
    frames: Tensor, memory: Memory, lang: str, known: Known, decoding: PlusDecoding
) -> list[Recalled]:
    """For frames [batch, frames, d]."""
    wording = memory.wording(lang)
    lift = _lift(memory, known, len(frames)).to(frames.device)
    projected, similarities = memory.bank.scan(frames, decoding.temperature, lift)
    confidences = memory.calibration.confidences(similarities)

    written = memory.written[lang].to(frames.device)
    odds = memory.bank.unbiased(similarities) / decoding.vote_temperature
    odds = (odds + lift).where(written, -torch.inf)
    odds, nearest = odds.topk(min(decoding.voters, int(written.sum())))
    weights, sentences = odds.softmax(dim=-1).cpu().numpy(), memory.sentences[lang]
    panels = decoding.panel or min(wording.panel, PANEL), wording.panel
    return [
        Recalled(
            lang=lang,
            features=projected[item],
            picture=picture,
            nearest=_nearest(memory, lang, rows),
            confidence=round(confidences[item], 3),
            memory=memory,
            decoding=decoding,
            vote=Vote(
                wording.reader,
                [sentences[row] for row in rows],
                weights[item],
                *panels,
                wording.everyone,
                BLIND,
            ),
            rows=[*map(memory.columns.row, rows)],
            row=known.rows[item] if known.rows else {},
            similarity=float(similarities[item].max()),
        )
        for item, (picture, rows) in enumerate(
            zip(pooled(frames).cpu(), nearest.tolist(), strict=True)
        )
    ]


def with_quotes(recalled: Recalled) -> Recalled:
    """Voters stand as candidates: known pictures' captions, and the best or nearest sentences."""
    vote, decoding = recalled.vote, recalled.decoding
    order = -vote.weights
    if decoding.claims:
        order = order - vote.gains(vote.voters)  # the weights only break ties
    ranked = list(dict.fromkeys(vote.voters[row] for row in np.argsort(order, kind="stable")))
    vouched = [text for text in ranked[:NEAREST] if text in recalled.vouched]
    return replace(recalled, quotes=list(dict.fromkeys(ranked[: decoding.quotes] + vouched)))


def _lift(memory: Memory, known: Known, items: int) -> Tensor:
    """[items, sentences]: the logarithm of each sentence's gain in weight by what is given."""
    values = memory.values if known.facts else None
    lift = values.lift(known.facts) if values else torch.zeros(items, len(memory.bank))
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
