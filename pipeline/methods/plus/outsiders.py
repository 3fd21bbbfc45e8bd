"""How `plus` knows that a thing is new: everyday nouns stand as rivals to the corpus's sentences.

A sentence about the right thing is nearer to a picture than a bare noun is, as it says more.
"""

from string import capwords

import regex
from scipy.special import expit

from ...languages import primary
from ..interface import Candidate
from .recall import Recalled

RIVALS = 10  # the nouns nearest to a picture
SAID = 0.3  # the share of the vote that makes a noun one of the corpus's own
SCALE = 0.004  # the rise in an outsider's lead that multiplies the odds of a new thing by e
OFFERED = 3  # nouns, at most
CLOSE = 0.015  # how far one may be behind the best
PLAINEST = 5  # candidates, of which the plainest gets the noun


def outsiders(recalled: Recalled) -> tuple[float, list[int]]:
    """The best outsider's lead over the nearest sentence, and the rows of the likely ones."""
    memory, read = recalled.memory, recalled.wording.reader.read
    if not memory.nouns or primary(recalled.lang) != "en":  # the language of the nouns
        return -1.0, []
    leads, rows = (memory.noun_features @ recalled.picture).topk(min(RIVALS, len(memory.nouns)))
    unsaid = {
        row: lead - recalled.similarity
        for lead, row in zip(leads.tolist(), rows.tolist(), strict=True)
        if max(recalled.votes.share(recalled.item, read(memory.nouns[row]).words), default=0) < SAID
    }
    best = max(unsaid.values(), default=-1.0)
    return best, [row for row, lead in unsaid.items() if lead > best - CLOSE][:OFFERED]


def novelty(lead: float, recalled: Recalled) -> float:
    """The probability that the model has no text for the thing."""
    return float(expit((lead - recalled.decoding.new_from) / SCALE)) * (1 - recalled.like_known)


def new_titles(ranked: list[Candidate], recalled: Recalled, rows: list[int]) -> list[str]:
    """Templates: a plain title of the model's, with each of these nouns in place of its own."""
    memory, wording = recalled.memory, recalled.wording
    read = wording.reader.read
    titles = [candidate.template for candidate in ranked[:PLAINEST]]
    title = min(titles, key=lambda text: abs(len(read(text).words) - 2))  # a thing and its colour
    words = [word for word in regex.findall(r"\w[\w-]+", title) if read(word).words]
    if not (words and wording.are_titles):
        return []
    # The word for the thing is the one that moves a feature as nouns do, and as these ones do.
    likeness = wording.sums(words) @ (memory.noun_features - memory.noun_features.mean(dim=0)).T
    thing = words[int((likeness.amax(dim=1) + likeness[:, rows].mean(dim=1)).argmax())]
    before, _, after = title.rpartition(thing)
    capitals = all(word[0].isupper() for word in words)
    style = capwords if capitals else str.capitalize if thing[0].isupper() else str
    return [before + style(memory.nouns[row]) + after for row in rows]
