"""What a caption gains by its likely claims, less what it loses by the others."""

from collections.abc import Sequence

import numpy as np

from ..interface import Candidate
from ..plus.recall import Recalled

RARE_FORM = 2.0  # in a title, whose words need not agree with each other


def batch_scores(
    candidates: Sequence[Sequence[Candidate]], batch: Sequence[Recalled]
) -> list[np.ndarray]:
    wording, templates = batch[0].wording, [[one.template for one in own] for own in candidates]
    scores = batch[0].votes.gains(templates, wording.panel, wording.worth)
    if wording.are_titles:
        for gains, own, recalled in zip(scores, templates, batch, strict=True):
            loss = RARE_FORM * (1 - recalled.like_known)  # the user's word for like ones is no slip
            gains -= loss * np.array([*map(wording.rare_forms, own)])
    return scores
