"""Beam search under constraints, for captions that are whole.

A draft that has met a need has paid for it, and would lose to those that put it off. So half of the
beams are shared among the drafts by the tokens that they still owe, as in dynamic beam allocation
(Post and Vilar, 2018).
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple
from unicodedata import category

import numpy as np
import regex
import torch
from torch import Tensor
from torch.nn import functional as F

from ..models.kinds import AnyDecoder, AnyState
from ..text.mentions import LETTER
from ..text.vocabulary import END
from .beam import WHOLE
from .constraints import Constraints, Need

TOKEN_CHARS = 4  # missing characters that count as one token of debt
OVER = 0.5  # a draft goes no further where the decoder would end it with this probability
HOPELESS = 6.0  # how far a draft's log-probability may fall behind a whole caption's
SMOOTHED = 0.4  # of an even share: a less likely token has little but what label smoothing gives
OWN_MOVES = 2  # of each beam, however unlikely the beam is
_WITHIN_WORD = regex.compile(f"{LETTER}|-")

Move = tuple[int, int, str]  # a beam, the token that it reads, and the text that it gains


class Ending(NamedTuple):
    score: float  # the log-probability, divided by the length penalty
    total: float  # the log-probability
    draft: str
    closing: float  # the probability of its closing marks and its end, after its last word


class Draft(NamedTuple):
    score: float  # the log-probability of its tokens
    parent: int  # the beam that it continues
    tokens: tuple[int, ...]  # as positions among the language's
    text: str
    needs: Sequence[Need]  # not yet met
    queue: tuple[int, ...]  # tokens that the decoder has yet to read, of a phrase in the text
    closing: float  # the log-probability of the marks since its last word
    paid: int  # its length when it last met a need

    @property
    def owed(self) -> int:
        return len(self.queue) + sum(len(need.phrases[0].tokens) for need in self.needs)


@dataclass
class Search:
    """The state of one item's search."""

    constraints: Constraints
    min_tokens: int
    max_tokens: int
    floor: float  # the least probability of a token, as a share of the likeliest one's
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
) -> None:
    """Fills each item's `endings`. `pieces` are the texts of `ids`, and the first of those is END.

    An item is done when `size` whole captions are likelier than its beams, or one is far likelier.
    """
    for search in searches:
        search.beams = [Draft(0.0, 0, (), "", search.constraints.needs, (), 0.0, 0)]
    tokens = torch.full((len(searches), 1), END, device=ids.device)  # [items, beams]
    length, output_layer = 0, decoder.output_layer(ids)
    while searches:
        logits = F.linear(decoder(tokens.view(-1, 1), state)[:, 0], *output_layer).float()
        steps = logits.log_softmax(dim=-1).unflatten(0, tokens.shape).cpu().numpy()
        for search, own in zip(searches, steps, strict=True):
            _end(search, own[:, 0].tolist(), length, length_penalty)
            drafts = _continuations(search, own, _moves(search, own, pieces, size))
            left = search.max_tokens - length - 1
            search.beams = _allocate(
                [draft for draft in drafts if draft.owed <= left],
                size,
                search.constraints.min_chars,
            )
        going = [row for row, search in enumerate(searches) if not _done(search, size)]
        searches, length = [searches[row] for row in going], length + 1
        if searches:
            # Every item has `size` rows. Those past its own beams repeat the first, and are unread.
            rows = [(search.beams + search.beams[:1] * size)[:size] for search in searches]
            chosen = ids.new_tensor([[(d.parent, d.tokens[-1]) for d in row] for row in rows])
            keep = ids.new_tensor(going)
            state = state.branch(keep, keep[:, None] * tokens.shape[1] + chosen[..., 0])
            tokens = ids[chosen[..., 1]]


def _end(search: Search, steps: Sequence[float], length: int, length_penalty: float) -> None:
    """Record the beams that may end here. `steps` are their log-probabilities of doing so."""
    for beam, step in zip(search.beams, steps, strict=False):
        if length >= search.min_tokens and not beam.needs and not beam.queue:
            total, closing = beam.score + step, math.exp(beam.closing + step)
            search.endings.append(
                Ending(total / (length + 1) ** length_penalty, total, beam.text, closing)
            )
            if closing >= WHOLE and search.constraints.accepts(beam.text):
                search.totals.append(total)


def _moves(
    search: Search, steps: np.ndarray, pieces: Sequence[str], size: int
) -> dict[Move, tuple[int, ...]]:
    """The likeliest of all, each beam's likeliest, and those that meet a need; with their queues.

    `steps` [beams, ids] are log-probabilities.
    """
    beams, moves = search.beams, {}
    best, tokens = torch.from_numpy(steps[: len(beams), 1:]).topk(min(size, len(pieces) - 1))
    totals = best + torch.tensor([beam.score for beam in beams])[:, None]
    good = totals >= totals.flatten().topk(min(2 * size, totals.numel())).values[-1]
    good[:, :OWN_MOVES] = True
    good &= best >= best[:, :1] + math.log(search.floor)
    if search.constraints.limits_length:  # or some nonsense would fit any limit
        good &= best >= math.log(SMOOTHED / len(pieces))
    for row, beam in enumerate(beams):
        if beam.queue:
            moves[row, beam.queue[0], ""] = beam.queue[1:]
        elif steps.item(row, END) < math.log(OVER):
            likely = (tokens[row].numpy()[good[row].numpy()] + 1).tolist()
            for token in likely:
                if not _repeats(beam.tokens, token):
                    moves[row, token, pieces[token]] = ()
            in_word = beam.text and _WITHIN_WORD.match(pieces[likely[0]])
            for phrase in (phrase for need in beam.needs for phrase in need.phrases):
                if not (in_word and phrase.text.startswith(" ")):
                    moves[row, phrase.tokens[0], phrase.text] = phrase.tokens[1:]
    return moves


def _continuations(
    search: Search, steps: np.ndarray, moves: Mapping[Move, tuple[int, ...]]
) -> list[Draft]:
    beams = search.beams
    drafts = []
    for (row, token, added), queue in moves.items():
        beam, step = beams[row], steps.item(row, token)
        if (needs := search.constraints.unmet(beam.text + added)) is not None:
            closing = beam.closing + step if _is_marks(added) else 0.0
            paid = len(beam.tokens) if len(needs) < len(beam.needs) else beam.paid
            written = (*beam.tokens, token), beam.text + added
            drafts.append(Draft(beam.score + step, row, *written, needs, queue, closing, paid))
    return drafts


def _repeats(tokens: tuple[int, ...], token: int) -> bool:
    """Whether the token would stand twice in a row, or end a run of three for the second time."""
    if token not in tokens:
        return False
    runs: Iterable[tuple[int, ...]] = zip(tokens, tokens[1:], tokens[2:], strict=False)
    return token == tokens[-1] or (*tokens[-2:], token) in runs


def _is_marks(text: str) -> bool:
    return bool(text) and not text[-1].isalnum() and category(text[-1])[0] == "P"


def _allocate(drafts: list[Draft], size: int, min_chars: int) -> list[Draft]:
    """The likeliest half, and then in turn the likeliest of each group, the least debt first.

    A group has one debt, and one place for the last need that it met: a draft that has only just
    met a need has not yet shown that it can go on from there.
    """
    drafts.sort(key=lambda draft: -draft.score)
    groups = defaultdict(list)
    for draft in drafts[size // 2 :]:
        lacking = max(min_chars - len(draft.text), 0) // TOKEN_CHARS
        groups[draft.owed + lacking, draft.paid].append(draft)
    turns = zip_longest(*(groups[key] for key in sorted(groups, key=lambda key: key[0])))
    return [*drafts[: size // 2], *(draft for turn in turns for draft in turn if draft)][:size]


def _done(search: Search, size: int) -> bool:
    if not search.beams:
        return True
    # Drafts in debt have yet to pay, so those that have paid are the measure.
    paid = [beam.score for beam in search.beams if not beam.owed] or [search.beams[0].score]
    ahead = sum(total >= min(paid) for total in search.totals)
    return ahead >= size or max(paid) < max(search.totals, default=-math.inf) - HOPELESS
