"""How `plus` learns from pictures whose captions are known, at once: those captions vote too.

Pictures compare with pictures better than with sentences, but there are fewer of them. So their
share of the vote grows with the cosine of the nearest one.
"""

from collections.abc import Sequence
from dataclasses import replace

import regex
import torch
from scipy.special import expit
from torch import Tensor
from torch.nn import functional as F

from ...text.row import Row
from ...text.segment import SLOT, SLOTS
from ..interface import Precedents
from .recall import NEAREST, Recalled

VOTERS = 300  # captions
TEMPERATURE = 0.025
SCALE = 0.03  # the rise in the nearest cosine that multiplies the pictures' odds by e
SAME = 0.995  # the cosine from which it is the same picture, and its captions have the whole vote
MOST = 0.9999  # of the vote. The rest fills the cells that those pictures' rows leave blank
IN_PROJECTION = 0.7  # of their share of the vote
FEW = 200  # captions, whose pictures' mean is half trusted to stand for the field
_OPENING = regex.compile(rf"(?:[{SLOTS}]\S* )*")


def with_pictures(batch: Sequence[Recalled], known: Precedents, even: float) -> list[Recalled]:
    """`even` is the cosine at which the pictures have half of the vote."""
    pictures, captions = known.pictures, known.captions
    cosines = torch.stack([recalled.picture for recalled in batch]) @ pictures.T
    # A typical picture is near all others, and that says nothing.
    hubs = pictures @ pictures.sum(dim=0) / (len(pictures) + FEW)
    joined = []
    for recalled, own in zip(batch, cosines, strict=True):
        share, odds = share_of(float(own.max()), even), own - hubs
        if own.max() >= SAME:
            odds = odds.where(own >= SAME, -torch.inf)
        weights, near = (odds / TEMPERATURE).softmax(dim=0).topk(min(VOTERS, len(captions)))
        weights, near = F.normalize(weights[weights > 0], p=1, dim=0), near[weights > 0].tolist()
        rows = [_spelt(known.rows[row], recalled) if known.rows else {} for row in near]
        joined.append(_joined(recalled, [captions[row] for row in near], rows, weights, share))
    return joined


def share_of(nearest: float, even: float) -> float:
    return MOST if nearest >= SAME else min(float(expit((nearest - even) / SCALE)), MOST)


def _joined(
    recalled: Recalled, captions: list[str], rows: list[Row], weights: Tensor, share: float
) -> Recalled:
    # Where titles open with their facts, one that was typed without them gets them too.
    opening = max((_opening(text) for text in recalled.vote.voters[:NEAREST]), key=len)
    voters = [text if SLOT.search(text) else opening + text for text in captions]
    # A caption's feature is estimated from the word vectors, so no sentence is embedded.
    said = F.normalize(recalled.memory.centre + recalled.wording.sums(voters), dim=-1)
    moved = recalled.features.lerp((weights @ said).to(recalled.features), IN_PROJECTION * share)
    joined = recalled.joined_by(voters, share * weights.numpy(), rows)
    return replace(
        joined, features=F.normalize(moved, dim=-1), like_known=max(share, recalled.like_known)
    )


def _spelt(row: Row, recalled: Recalled) -> Row:
    columns = recalled.memory.columns
    return {name: [columns.spelt(name, value) for value in row[name]] for name in row}


def _opening(text: str) -> str:
    return found[0] if (found := _OPENING.match(text)) else ""
