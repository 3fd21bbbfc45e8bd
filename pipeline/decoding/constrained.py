"""Beam search under constraints, for captions that are whole.

A draft that has met a need has paid for it, and would lose to those that put it off. So half of the
beams are shared among the drafts by the tokens that they still owe, as in dynamic beam allocation
(Post and Vilar, 2018).
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple
from unicodedata import category

import regex
import torch
from torch import Tensor

from ..settings import LONGEST, Decoding
from ..text.mentions import LETTER
from ..text.vocabulary import END
from .beam import WHOLE, Beams
from .constraints import Constraints, Need, Phrase

TOKEN_CHARS = 4  # missing characters that count as one token of debt
OVER = 0.5  # a draft goes no further where the decoder would end it with this probability
BARELY_WHOLE = 0.01  # the least `closing` of a caption that is given for a limit on its length
HOPELESS = 6.0  # how far a draft's log-probability may fall behind a whole caption's
SMOOTHED = 0.4  # of an even share: a less likely token has little but what label smoothing gives
OWN_MOVES = 2  # of each beam, however unlikely the beam is
_WITHIN_WORD = regex.compile(f"{LETTER}|-")

Odds = dict[int, dict[int, float]]  # by beam: some next tokens, with their log-probabilities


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

    @property
    def wanted(self) -> list[Phrase]:
        """The rest of the phrase that is in its text already, or else those that meet a need."""
        if self.queue:
            return [Phrase("", self.queue)]
        return [phrase for need in self.needs for phrase in need.phrases]


class Search:
    """One item's drafts, as text. `floor` is the least probability of a token, beside the best."""

    def __init__(
        self, constraints: Constraints, decoding: Decoding, lang: str, size: int, floor: float
    ) -> None:
        self.constraints, self.decoding, self.size = constraints, decoding, size
        self.drafts = [Draft(0.0, 0, (), "", constraints.needs, (), 0.0, 0)]
        self.endings: list[Ending] = []  # whole or not
        self.totals: list[float] = []  # the whole ones' log-probabilities
        # With any token allowed, some nonsense has every length.
        self.floor = max(floor, BARELY_WHOLE) if constraints.limits_length else floor
        # A limit in characters goes before the model's own limits in tokens.
        self.min_tokens = 1 if constraints.limits_length else decoding.min_length
        most = decoding.limit(lang) * (2 if constraints.min_chars else 1)
        self.max_tokens = min(most + self.drafts[0].owed, LONGEST)

    def advance(self, likely: Odds, wanted: Odds, pieces: Sequence[str]) -> None:
        """By one token. `pieces` are the tokens' texts."""
        drafts = []
        for row, draft in enumerate(self.drafts):
            self._end(draft, wanted[row][END])
            odds = likely[row] | wanted[row]
            if draft.queue or odds[END] < math.log(OVER):
                for (token, _), move in _moves(draft, [*likely[row]], pieces).items():
                    drafts += self._continued(row, *move, odds[token])
        fitting = [draft for draft in drafts if len(draft.tokens) + draft.owed <= self.max_tokens]
        self.drafts = self._allocate(fitting)

    @property
    def done(self) -> bool:
        """When `size` whole captions are likelier than its drafts, or one is far likelier."""
        if not self.drafts:
            return True
        # Drafts in debt have yet to pay, so those that have paid are the measure.
        paid = [draft.score for draft in self.drafts if not draft.owed] or [self.drafts[0].score]
        ahead = sum(total >= min(paid) for total in self.totals)
        return ahead >= self.size or max(paid) < max(self.totals, default=-math.inf) - HOPELESS

    def best(self) -> list[Ending]:
        """The likeliest whole captions or, where there is none, the most nearly whole one."""
        accepts = self.constraints.accepts
        if self.totals:
            # A mean would favour long captions, over which the cost of a need is spread.
            near = (e for e in self.endings if e.total >= max(self.totals) - HOPELESS)
            whole = sorted((e for e in near if e.closing >= WHOLE), reverse=True)
            return list(islice((e for e in whole if accepts(e.draft)), self.decoding.beam_size))
        least = BARELY_WHOLE if self.constraints.limits_length else 0.0
        nearly = sorted(self.endings, key=lambda ending: -ending.closing)
        return list(islice((e for e in nearly if e.closing >= least and accepts(e.draft)), 1))

    def _end(self, draft: Draft, step: float) -> None:
        """Record the draft if it may end here. `step` is its log-probability of doing so."""
        if len(draft.tokens) >= self.min_tokens and not draft.needs and not draft.queue:
            total, closing = draft.score + step, math.exp(draft.closing + step)
            score = total / (len(draft.tokens) + 1) ** self.decoding.length_penalty
            self.endings.append(Ending(score, total, draft.text, closing))
            if closing >= WHOLE and self.constraints.accepts(draft.text):
                self.totals.append(total)

    def _continued(self, row: int, added: str, tokens: tuple[int, ...], step: float) -> list[Draft]:
        """The draft after the first of the tokens, or none if that could never become a caption."""
        old = self.drafts[row]
        if (needs := self.constraints.unmet(old.text + added)) is None:
            return []
        closing = old.closing + step if added and category(added[-1])[0] == "P" else 0.0
        paid = len(old.tokens) if len(needs) < len(old.needs) else old.paid
        written = old.tokens + tokens[:1], old.text + added
        return [Draft(old.score + step, row, *written, needs, tokens[1:], closing, paid)]

    def _allocate(self, drafts: list[Draft]) -> list[Draft]:
        """The likeliest half, and then in turn the likeliest of each group, the least debt first.

        A group has one debt, and one place for the last need that it met: a draft that has only
        just met a need has not yet shown that it can go on from there.
        """
        drafts.sort(key=lambda draft: -draft.score)
        groups, half = defaultdict(list), self.size // 2
        for draft in drafts[half:]:
            lacking = max(self.constraints.min_chars - len(draft.text), 0) // TOKEN_CHARS
            groups[draft.owed + lacking, draft.paid].append(draft)
        turns = zip_longest(*(groups[key] for key in sorted(groups, key=lambda key: key[0])))
        return [*drafts[:half], *(draft for turn in turns for draft in turn if draft)][: self.size]


def _moves(draft: Draft, likely: list[int], pieces: Sequence[str]) -> dict[tuple[int, str], Phrase]:
    """Its likely tokens and the phrases that it wants, by their first token and their text."""
    free = [] if draft.queue else [t for t in likely if not _repeats(draft.tokens, t)]
    moves = [Phrase(pieces[token], (token,)) for token in free]
    in_word = draft.text and likely and _WITHIN_WORD.match(pieces[likely[0]])
    moves += [phrase for phrase in draft.wanted if not (in_word and phrase.text.startswith(" "))]
    return {(move.tokens[0], move.text): move for move in moves}


def _repeats(tokens: tuple[int, ...], token: int) -> bool:
    """Whether the token would stand twice in a row, or end a run of three for the second time."""
    if token not in tokens:
        return False
    runs: Iterator[tuple[int, ...]] = zip(tokens, tokens[1:], tokens[2:], strict=False)
    return token == tokens[-1] or (*tokens[-2:], token) in runs


@torch.inference_mode()
def constrained_search(beams: Beams, searches: Sequence[Search], pieces: Sequence[str]) -> None:
    """Advances searches of one size to their ends. Only a few odds for each leave the device."""
    size = searches[0].size
    while searches:
        steps = beams.read()
        wanted = [
            (item, row, token)
            for item, search in enumerate(searches)
            for row, draft in enumerate(search.drafts)
            for token in (END, *(phrase.tokens[0] for phrase in draft.wanted))
        ]
        likely_odds = _fetch(steps, _likely(steps, searches, size))
        wanted_odds = _fetch(steps, torch.tensor(wanted, device=steps.device))
        for item, search in enumerate(searches):
            search.advance(likely_odds[item], wanted_odds[item], pieces)
        going = [item for item, search in enumerate(searches) if not search.done]
        if searches := [searches[item] for item in going]:
            # Every item has `size` beams. Those past its own drafts repeat one, and are unread.
            rows = [(search.drafts + search.drafts[:1] * size)[:size] for search in searches]
            chosen = beams.ids.new_tensor([[(d.parent, d.tokens[-1]) for d in row] for row in rows])
            beams.extend(beams.ids.new_tensor(going), *chosen.unbind(-1))


def _likely(steps: Tensor, searches: Sequence[Search], size: int) -> Tensor:
    """[moves, 3], as places in `steps`: each item's likeliest moves, and each draft's own."""
    width = steps.shape[1]
    scores = [([d.score for d in own.drafts] + [-math.inf] * width)[:width] for own in searches]
    best, tokens = steps[..., 1:].topk(min(size, steps.shape[2] - 1))  # [items, beams, size]
    totals = best + steps.new_tensor(scores)[..., None]
    good = totals >= totals.flatten(1).topk(min(2 * size, totals[0].numel())).values[:, -1:, None]
    good[..., :OWN_MOVES] = True
    floors = steps.new_tensor([math.log(search.floor) for search in searches])
    good &= (best >= best[..., :1] + floors[:, None, None]) & (totals > -math.inf)
    limited = good.new_tensor([search.constraints.limits_length for search in searches])
    # Or some nonsense would fit any limit.
    good &= (best >= math.log(SMOOTHED / steps.shape[2])) | ~limited[:, None, None]
    return torch.cat([good.nonzero()[:, :2], tokens[good, None] + 1], dim=1)


def _fetch(steps: Tensor, places: Tensor) -> dict[int, Odds]:
    """By item. Each of the `places` is an item, a beam and a token."""
    found: dict[int, Odds] = defaultdict(lambda: defaultdict(dict))
    odds = steps[places.unbind(1)].tolist()
    for (item, row, token), step in zip(places.tolist(), odds, strict=True):
        found[item][row][token] = step
    return found
