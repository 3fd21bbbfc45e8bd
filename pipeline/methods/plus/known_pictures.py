"""How `plus` learns from pictures whose captions are known, at once: those captions vote too.

Pictures compare with pictures better than with sentences, but there are fewer of them. So their
share of the vote grows with the cosine of the nearest one.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import regex
import torch
from torch import Tensor
from torch.nn import functional as F

from ...text.row import Row
from ...text.segment import SLOT, SLOTS
from ..interface import Precedents
from .recall import NEAREST, Recalled
from .wording import Wording

VOTERS = 300  # captions
TEMPERATURE = 0.04
# The power by which the odds fall with the distance. Old pictures cover their field, and so tell
# something of all of it. Corrections may be few, and must not reach unlike pictures.
OF_PAIRS, OF_CORRECTIONS = 2, 4
SAME = 0.995  # the cosine from which it is the same picture, and its captions have the whole vote
MOST = 0.9999  # of the vote. The rest fills the cells that those pictures' rows leave blank
IN_PROJECTION = 0.7  # of their share of the vote
FEW = 200  # captions, whose pictures' mean is half trusted to stand for the field
_OPENING = regex.compile(rf"(?:[{SLOTS}]\S* )*")


def with_pictures(
    batch: Sequence[Recalled], known: Precedents, even: float, power: float
) -> list[Recalled]:
    """`even` is the cosine at which the pictures have half of the vote."""
    features = torch.stack([own.features for own in batch])  # [batch, 1, d]
    shown = torch.stack([own.picture for own in batch]).to(features)
    pictures, said = known.pictures.to(features), _said(known, batch[0].wording).to(features)
    cosines = shown @ pictures.T
    nearest = cosines.amax(dim=1, keepdim=True)
    # A typical picture is near all others, and that says nothing.
    hubs = pictures @ pictures.sum(dim=0) / (len(pictures) + FEW)
    odds = ((cosines - hubs) / TEMPERATURE).where((cosines >= SAME) | (nearest < SAME), -torch.inf)
    odds, near = odds.topk(min(VOTERS, len(pictures)))
    weights, share = odds.softmax(dim=1), shares(nearest, even, power)
    # A caption's feature is estimated from the word vectors, so no sentence is embedded.
    captions = F.normalize(batch[0].memory.centre.to(said) + said[near], dim=-1)
    moved = features.lerp(weights[:, None] @ captions, IN_PROJECTION * share[..., None])
    found = zip(batch, F.normalize(moved, dim=-1), near.cpu(), (share * weights).cpu(), strict=True)
    return [
        _joined(replace(own, features=new), known, rows[votes > 0].tolist(), votes[votes > 0])
        for own, new, rows, votes in found
    ]


def shares(nearest: Tensor, even: float | Tensor, power: float) -> Tensor:
    """Of the vote, for the cosines of the nearest known pictures."""
    odds_against = ((1 - nearest) / (1 - even)) ** power * (nearest < SAME)
    return MOST / (1 + odds_against)


def _joined(recalled: Recalled, known: Precedents, near: list[int], weights: Tensor) -> Recalled:
    rows = [_spelt(known.rows[row], recalled) if known.rows else {} for row in near]
    # Where titles open with their facts, one that was typed without them gets them too.
    opening = max(map(_opening, recalled.voters[:NEAREST]), key=len)
    captions = (known.captions[row] for row in near)
    voters = [text if SLOT.search(text) else opening + text for text in captions]
    like_known = recalled.like_known + (1 - recalled.like_known) * float(weights.sum())
    return replace(recalled.joined_by(voters, weights.numpy(), rows), like_known=like_known)


@lru_cache(maxsize=4)
def _said(known: Precedents, wording: Wording) -> Tensor:
    return wording.sums(known.captions)


def _spelt(row: Row, recalled: Recalled) -> Row:
    columns = recalled.memory.columns
    return {name: [columns.spelt(name, value) for value in row[name]] for name in row}


def _opening(text: str) -> str:
    return found[0] if (found := _OPENING.match(text)) else ""
