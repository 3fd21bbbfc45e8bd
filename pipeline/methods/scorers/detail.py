"""How much of what the voters say a caption says: its pairs of words' support, less their cost."""

from collections.abc import Sequence

from ..interface import Candidate
from ..plus.recall import Recalled

PANEL = 10  # voters: a pair of words is supported if one of so many, drawn by weight, has it
PAIR_COST = 0.15  # what saying a pair of words costs, against its support of 0 to 1


def scores(candidates: Sequence[Candidate], recalled: Recalled) -> list[float]:
    wording = recalled.wording
    captions = wording.plain(candidate.template for candidate in candidates)
    votes = wording.plain(recalled.vote.voters), recalled.vote.weights
    shares = wording.consensus.shares_of_pairs(captions, *votes)
    return [sum(1 - (1 - share) ** PANEL - PAIR_COST for share in own) for own in shares]
