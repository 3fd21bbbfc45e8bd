"""How likely the caption that won the vote is to be good."""

import math

from ..interface import Candidate

# From a logistic regression on validation pictures, for a CIDEr above the median. The margin over
# the runner-up, the likelihood and the confidence added nothing to these two terms.
WEIGHTS = {"consensus": 1.6, "evidence": 3.0}
OFFSET = 2.4  # puts one half between a shop's titles and descriptions of birds


def certainty(best: Candidate) -> float:
    odds = OFFSET + sum(weight * best.scores.get(term, 0.0) for term, weight in WEIGHTS.items())
    return (1 + math.tanh(odds / 2)) / 2
