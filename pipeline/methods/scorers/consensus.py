"""The logarithm of a caption's CIDEr-D with the voters, weighted by their votes."""

from collections.abc import Sequence

import numpy as np

from ..interface import Candidate
from ..plus.recall import Recalled


def batch_scores(
    candidates: Sequence[Sequence[Candidate]], batch: Sequence[Recalled]
) -> list[np.ndarray]:
    wording, votes = batch[0].wording, batch[0].votes
    captions = [wording.plain(one.template for one in own) for own in candidates]
    found = wording.consensus.agreement(
        captions, [*map(wording.plain, votes.voters)], votes.weights
    )
    return [np.log(np.add(own, 1e-9)) for own in found]
