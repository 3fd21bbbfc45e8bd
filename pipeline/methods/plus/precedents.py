"""How `plus` learns from corrected pictures, at once: the nearest take a share of what it recalls.

A caption's feature is estimated from the word vectors, so no sentence is embedded, in any language.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import torch
from torch.nn import functional as F

from ..interface import Precedents
from .recall import Recalled
from .wording import Wording

MOST = 10  # corrected pictures that count for one picture
EVEN_ODDS = 0.88  # the cosine at which a corrected picture weighs as much as the whole memory
SCALE = 0.03  # the rise in the cosine that multiplies its weight by e
SAME = 0.995  # the cosine from which it is the same picture, and its captions have the whole vote
IN_PROJECTION = 0.7  # the most that corrected captions can have of the projection
IN_VOTE = 0.5  # and of the vote
QUOTED = 0.1  # the weight from which a corrected caption is a candidate too
TRUSTED = 0.2  # the agreement between like pictures' captions at which they count in full
PROBES = 200  # the latest corrections, on which that is measured


def follow_precedents(
    batch: Sequence[Recalled], precedents: Sequence[Precedents]
) -> list[Recalled]:
    wording, centre = batch[0].wording, batch[0].memory.centre
    pictures = torch.stack([recalled.picture for recalled in batch])
    texts = [caption for own in precedents for caption in own.captions]
    trust = torch.cat([torch.full([len(own.captions)], _trust(own, wording)) for own in precedents])
    cosines = torch.cat([pictures @ own.pictures.T for own in precedents], dim=1)
    cosines, rows = cosines.topk(min(MOST, len(texts)))  # [batch, nearest]
    odds = ((cosines - EVEN_ODDS) / SCALE).exp()
    shares = odds / (1 + odds.sum(dim=1, keepdim=True))
    followed = []
    for recalled, near, share, best in zip(batch, rows, shares, cosines[:, 0], strict=True):
        captions, same = [texts[row] for row in near.tolist()], bool(best >= SAME)
        weights = share if same else share * trust[near]
        moved, votes = IN_PROJECTION * weights, weights if same else IN_VOTE * weights
        target = (moved @ F.normalize(centre + wording.sums(captions), dim=-1)).to(
            recalled.features
        )
        quoted = [text for text, w in zip(captions, weights, strict=True) if w >= QUOTED]
        followed.append(
            replace(
                recalled,
                features=F.normalize((1 - float(moved.sum())) * recalled.features + target, dim=-1),
                # The evidence must not outvote what the user has said of this very picture.
                picture=recalled.picture * (not same),
                voters=recalled.voters + captions,
                weights=torch.cat([(1 - votes.sum()) * recalled.weights, votes]),
                precedents=quoted,
                quotes=list(dict.fromkeys(quoted + recalled.quotes)),
            )
        )
    return followed


@lru_cache(maxsize=4)
def _trust(precedents: Precedents, wording: Wording) -> float:
    """From 0 to 1: how well one corrected caption foretells that of a like picture.

    A shop's titles do. People's free descriptions do not, and following one would do harm.
    """
    rows = torch.arange(len(precedents.captions))[-PROBES:]
    cosines = precedents.pictures[rows] @ precedents.pictures.T
    cosines[torch.arange(len(rows)), rows] = -1
    nearest, others = cosines.max(dim=1)
    like = torch.stack([rows, others], dim=1)[nearest >= EVEN_ODDS - SCALE].tolist()
    texts = wording.plain(precedents.captions)
    found = [float(wording.consensus.agreement([texts[a]], [texts[b]])[0, 0]) for a, b in like]
    return min((sum(found) + TRUSTED) / (len(found) + 1) / TRUSTED, 1.0)  # trusted until disproved
