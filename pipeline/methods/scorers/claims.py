"""What a caption gains by its likely claims, less what it loses by the others."""

from collections.abc import Sequence

from ..interface import Candidate
from ..plus.recall import Recalled

RARE_FORM = 0.5  # in a title, whose words need not agree with each other


def scores(candidates: Sequence[Candidate], recalled: Recalled) -> list[float]:
    wording, templates = recalled.wording, [candidate.template for candidate in candidates]
    return [
        gain - RARE_FORM * wording.are_titles * wording.rare_forms(template)
        for gain, template in zip(recalled.vote.gains(templates).tolist(), templates, strict=True)
    ]
