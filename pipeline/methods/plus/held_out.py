"""How `plus` sets the constants of its vote by pairs that it has not learnt from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch

from ...text.tally import BITS
from ...text.vote import Votes
from ..interface import Known
from ..plus_settings import PlusDecoding
from .known_pictures import OF_PAIRS, shares, with_pictures
from .memory import Memory
from .outsiders import outsiders
from .recall import recall_batch, with_votes

EVEN = torch.arange(70, 100) / 100  # the values that are tried
BOLDNESS = torch.logspace(-1, 1, 21, base=2)  # and the factors of the panel
LIKELY = 0.2  # the share from which a claim might be stated
FORGONE = 0.4  # of what the pictures could gain, for titles
SEEM_NEW = 0.1


def without(memory: Memory, lang: str, captions: Sequence[str]) -> Memory:
    """The corpus often has the held-out captions too. There they lose their vote."""
    left, sentences = Counter(captions), []
    for text in memory.sentences[lang]:
        left[text] -= 1
        sentences.append(text if left[text] < 0 else "")
    enough = any(sentences)
    return replace(memory, sentences=memory.sentences | {lang: sentences}) if enough else memory


def fit_vote(memory: Memory, known: Known, decoding: PlusDecoding) -> dict[str, float]:
    """The constants with which the vote best foretells the held-out captions."""
    ((lang, held_out),) = known.held_out.items()
    pictures, counts = held_out.pictures.unique_consecutive(dim=0, return_counts=True)
    ends = [0, *counts.cumsum(0).tolist()]
    captions = [held_out.captions[start:end] for start, end in pairwise(ends)]
    given = Known(facts=[known.facts[start] for start in ends[:-1]])
    texts = with_votes(recall_batch(pictures[:, None], memory, lang, given, decoding))
    alone = with_votes(with_pictures(texts, memory.pairs[lang], 0.0, power=64))  # all for them
    truth = Votes.equal(memory.wording(lang).reader, captions)
    tallies = [texts[0].votes.tally, alone[0].votes.tally, truth.tally]
    claims = torch.cat([own.keys[own.totals > LIKELY / 10] for own in tallies]).unique()
    by_text, by_pictures, truths = (own(claims) for own in tallies)

    nearest = (pictures @ memory.pairs[lang].pictures.T).amax(dim=1)
    mixes = shares(nearest, EVEN[:, None], OF_PAIRS)[:, claims >> BITS]  # [values, claims]
    tried = by_text.lerp(by_pictures, mixes).clamp(max=1)
    errors = (tried - truths).square().sum(dim=1)
    # Like products foretell a title's wording, but blur its colour. So they get a smaller say.
    spare = (errors[-1] - errors.min()) * FORGONE * texts[0].wording.are_titles
    best = (errors <= errors.min() + spare).nonzero().max()
    stated = tried[best] > LIKELY
    # Even a true claim is not in every caption, so only the shape of the curve is fitted.
    curves = 1 - (1 - tried[best][stated]) ** BOLDNESS[:, None]  # [factors, claims]
    fits = curves @ truths[stated] / curves.norm(dim=1).clamp(min=1e-9)
    # The old pictures show nothing new, so few of them may seem to.
    lead = np.quantile([outsiders(text)[0] for text in texts], 1 - SEEM_NEW)
    return {
        "even": round(float(EVEN[best]), 2),
        "panel": round(texts[0].panel * float(BOLDNESS[fits.argmax()]), 2),
        "new_from": round(max(float(lead), decoding.new_from), 3),
    }
