"""Beam search under constraints, for captions that are whole.

A draft that has met a need has paid for it, and would lose to those that put it off. So half of the
beams are shared among the drafts by the tokens that they still owe, as in dynamic beam allocation
(Post and Vilar, 2018).
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple
from unicodedata import category

import numpy as np
import torch
from torch import Tensor

from ..models.kinds import AnyDecoder, AnyState
from ..text.vocabulary import END
from .constraints import Constraints, Need

HOPELESS = 10.0  # how far a draft's log-probability may fall behind a whole caption's


class Ending(NamedTuple):
    score: float  # the log-probability, divided by the length penalty
    draft: str
    closing: float  # the probability of its closing marks and its end, after its last word


class Draft(NamedTuple):
    score: float  # the log-probability of its tokens
    parent: int  # the beam that it continues
    token: int  # its last, as a position among the language's
    text: str
    needs: Sequence[Need]  # not yet met
    queue: tuple[int, ...]  # tokens that the decoder has yet to read, of a phrase in the text
    closing: float  # the log-probability of the marks since its last word

    @property
    def owed(self) -> int:
        return len(self.queue) + sum(len(need.phrases[0].tokens) for need in self.needs)


@dataclass
class Search:
    """The state of one item's search."""

    constraints: Constraints
    min_tokens: int
    max_tokens: int
    whole: float  # the `closing` from which a caption counts as whole
    beams: list[Draft] = field(default_factory=list)
    endings: list[Ending] = field(default_factory=list)  # whole or not
    totals: list[float] = field(default_factory=list)  # the whole ones' log-probabilities


@torch.inference_mode()
def constrained_search(
    decoder: AnyDecoder,
    state: AnyState,
    searches: Sequence[Search],
    ids: Tensor,
    pieces: Sequence[str],
    size: int,
    length_penalty: float,
    output_layer: Callable[[Tensor], Tensor],
) -> None:
    """Fills each item's `endings`. `pieces` are the texts of `ids`, and the first of those is END.

    An item is done when `size` whole captions are likelier than its beams, or one is far likelier.
    """
    for search in searches:
        search.beams = [Draft(0.0, 0, 0, "", search.constraints.needs, (), 0.0)]
    tokens = torch.full((len(searches), 1), END, device=ids.device)  # [items, beams]
    length = 0
    while searches:
        logits = output_layer(decoder(tokens.view(-1, 1), state)[:, 0]).float()
        steps = logits.log_softmax(dim=-1).unflatten(0, tokens.shape).cpu().numpy()
        for search, own in zip(searches, steps, strict=True):
            _end(search, own[:, 0].tolist(), length, length_penalty)
            drafts = _continuations(search, own, pieces, 2 * size)
            left = search.max_tokens - length - 1
            search.beams = _allocate([draft for draft in drafts if draft.owed <= left], size)
        going = [row for row, search in enumerate(searches) if not _done(search, size)]
        searches, length = [searches[row] for row in going], length + 1
        if searches:
            # Every item has `size` rows. Those past its own beams repeat the first, and are unread.
            rows = [(search.beams + search.beams[:1] * size)[:size] for search in searches]
            chosen = ids.new_tensor([[(draft.parent, draft.token) for draft in r] for r in rows])
            keep = ids.new_tensor(going)
            state = state.branch(keep, keep[:, None] * tokens.shape[1] + chosen[..., 0])
            tokens = ids[chosen[..., 1]]


def _end(search: Search, steps: Sequence[float], length: int, length_penalty: float) -> None:
    """Record the beams that may end here. `steps` are their log-probabilities of doing so."""
    for beam, step in zip(search.beams, steps, strict=False):
        if length >= search.min_tokens and not beam.needs and not beam.queue:
            total, closing = beam.score + step, math.exp(beam.closing + step)
            search.endings.append(
                Ending(total / (length + 1) ** length_penalty, beam.text, closing)
            )
            if closing >= search.whole and search.constraints.accepts(beam.text):
                search.totals.append(total)


def _continuations(
    search: Search, steps: np.ndarray, pieces: Sequence[str], count: int
) -> list[Draft]:
    """The `count` likeliest, and each beam's steps towards its needs. `steps` is [beams, ids]."""
    beams = search.beams
    free = np.array([-math.inf if beam.queue else beam.score for beam in beams], np.float32)
    totals = torch.from_numpy(steps[: len(beams), 1:] + free[:, None]).flatten()
    best, places = totals.topk(min(count, len(totals)))
    moves: dict[tuple[int, int, str], tuple[int, ...]] = {}  # beam, token and text; their queue
    for place in places[best > -math.inf].tolist():
        row, token = divmod(place, len(pieces) - 1)
        moves[row, token + 1, pieces[token + 1]] = ()
    for row, beam in enumerate(beams):
        if beam.queue:
            moves[row, beam.queue[0], ""] = beam.queue[1:]
        else:
            for phrase in (phrase for need in beam.needs for phrase in need.phrases):
                moves[row, phrase.tokens[0], phrase.text] = phrase.tokens[1:]

    drafts = []
    for (row, token, added), queue in moves.items():
        beam, step = beams[row], steps.item(row, token)
        if (needs := search.constraints.unmet(beam.text + added)) is not None:
            closing = beam.closing + step if _is_marks(added) else 0.0
            drafts.append(
                Draft(beam.score + step, row, token, beam.text + added, needs, queue, closing)
            )
    return drafts


def _is_marks(text: str) -> bool:
    return bool(text) and not text[-1].isalnum() and category(text[-1])[0] == "P"


def _allocate(drafts: list[Draft], size: int) -> list[Draft]:
    """The likeliest half, and then in turn the likeliest of each debt, the least debt first."""
    drafts.sort(key=lambda draft: -draft.score)
    by_debt = defaultdict(list)
    for draft in drafts[size // 2 :]:
        by_debt[draft.owed].append(draft)
    turns = zip_longest(*(by_debt[owed] for owed in sorted(by_debt)))
    return [*drafts[: size // 2], *(draft for turn in turns for draft in turn if draft)][:size]


def _done(search: Search, size: int) -> bool:
    if not search.beams:
        return True
    # Drafts in debt have yet to pay, so those that have paid are the measure.
    paid = [beam.score for beam in search.beams if not beam.owed] or [search.beams[0].score]
    ahead = sum(total >= min(paid) for total in search.totals)
    return ahead >= size or max(paid) < max(search.totals, default=-math.inf) - HOPELESS
