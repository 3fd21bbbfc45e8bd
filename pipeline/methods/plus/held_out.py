"""How `plus` sets the constants of its vote by pairs that it has not learnt from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...text.claims import Vote
from ..interface import Known, Precedents
from ..plus_settings import PlusDecoding
from .known_pictures import share_of, with_pictures
from .memory import Memory
from .outsiders import outsiders
from .recall import recall_batch

EVEN = np.arange(0.7, 1.0, 0.01)  # the values that are tried
BOLDNESS = np.geomspace(0.5, 2, 21)  # and the factors of the panel
LIKELY = 0.2  # the share from which a claim might be stated
TIE = 0.01  # of the error
SEEM_NEW = 0.1


def without(memory: Memory, lang: str, captions: Sequence[str]) -> Memory:
    """The corpus often has the held-out captions too. There they lose their vote."""
    left, sentences = Counter(captions), []
    for text in memory.sentences[lang]:
        left[text] -= 1
        sentences.append(text if left[text] < 0 else "")
    enough = any(sentences)
    return replace(memory, sentences=memory.sentences | {lang: sentences}) if enough else memory


def fit_vote(
    memory: Memory, lang: str, decoding: PlusDecoding, held_out: Precedents
) -> dict[str, float]:
    """The constants with which the vote best foretells the held-out captions."""
    pictures, counts = held_out.pictures.unique_consecutive(dim=0, return_counts=True)
    captions = [held_out.captions[a:b] for a, b in pairwise([0, *counts.cumsum(0).tolist()])]
    pairs, found = memory.pairs[lang], []
    nearest = (pictures @ pairs.pictures.T).amax(dim=1).tolist()
    texts = recall_batch(pictures[:, None], memory, lang, Known(), decoding)
    alone = with_pictures(texts, pairs, even=-1.0)
    for text, known, cosine, own in zip(texts, alone, nearest, captions, strict=True):
        truth = Vote.equal(text.vote.reader, own)
        claims = np.union1d(known.vote.tally[0], truth.tally[0])
        mix = np.array([[share_of(cosine, even)] for even in EVEN])
        shares = (1 - mix) * text.vote.shares(claims) + mix * known.vote.shares(claims)
        likely = shares.max(axis=0) > LIKELY / 4
        found.append(np.vstack([shares, truth.shares(claims)])[:, likely])
    *tried, truths = np.hstack(found)  # [claims] each
    # Pictures also foretell wording that is no truer, so they get no more say than clearly helps.
    errors = np.array([np.square(shares - truths).sum() for shares in tried])
    best = np.flatnonzero(errors <= (1 + TIE) * errors.min())[-1]
    stated = tried[best] > LIKELY
    # Even a true claim is not in every caption, so only the shape of the curve is fitted.
    curves = 1 - (1 - tried[best][stated].clip(max=1)) ** BOLDNESS[:, None]  # [factors, claims]
    fits = curves @ truths[stated] / np.linalg.norm(curves, axis=1).clip(min=1e-9)
    # The old pictures show nothing new, so few of them may seem to.
    lead = np.quantile([outsiders(text)[0] for text in texts], 1 - SEEM_NEW)
    return {
        "even": round(float(EVEN[best]), 2),
        "panel": round(float(texts[0].vote.panel * BOLDNESS[fits.argmax()]), 2),
        "new_from": round(max(float(lead), decoding.new_from), 3),
    }
