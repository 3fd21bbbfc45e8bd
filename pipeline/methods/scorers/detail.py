"""How much of what the voters say a caption says: its pairs of words' support, less their cost."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from ..interface import Candidate
from ..plus.recall import Recalled

PANEL = 10  # voters: a pair of words is supported if one of so many, drawn by weight, has it
PAIR_COST = 0.15  # what saying a pair of words costs, against its support of 0 to 1


def scores(candidates: Sequence[Candidate], recalled: Recalled) -> list[float]:
    plain, shares = recalled.wording.plain, defaultdict[tuple[str, str], float](float)
    for voter, weight in zip(plain(recalled.voters), recalled.weights.tolist(), strict=True):
        for pair in set(pairwise(voter.split())):
            shares[pair] += weight
    return [
        sum(
            1 - (1 - shares[pair]) ** PANEL - PAIR_COST
            for pair in sorted({*pairwise(text.split())})
        )
        for text in plain(candidate.template for candidate in candidates)
    ]
