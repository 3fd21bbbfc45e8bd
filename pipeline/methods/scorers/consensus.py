"""The logarithm of a caption's CIDEr-D with the voters, weighted by their votes."""

from collections.abc import Sequence

import numpy as np

from ..interface import Candidate
from ..plus.recall import Recalled


def scores(candidates: Sequence[Candidate], recalled: Recalled) -> list[float]:
    wording = recalled.wording
    captions = wording.plain(candidate.template for candidate in candidates)
    agreement = wording.consensus.agreement(captions, wording.plain(recalled.vote.voters))
    return np.log(agreement @ recalled.vote.weights + 1e-9).tolist()
