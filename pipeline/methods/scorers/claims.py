"""What a caption gains by its likely claims, less what it loses by the others."""

from collections.abc import Sequence

import numpy as np

from ..interface import Candidate
from ..plus.recall import Recalled

RARE_FORM = 0.5  # in a title, whose words need not agree with each other


def batch_scores(
    candidates: Sequence[Sequence[Candidate]], batch: Sequence[Recalled]
) -> list[np.ndarray]:
    wording, templates = batch[0].wording, [[one.template for one in own] for own in candidates]
    return [
        gains - RARE_FORM * wording.are_titles * np.array([*map(wording.rare_forms, own)])
        for gains, own in zip(
            batch[0].votes.gains(templates, wording.panel), templates, strict=True
        )
    ]
