"""An estimate of the backbone's similarity to the picture, from word vectors alone."""

from collections.abc import Sequence

from ..interface import Candidate
from ..plus.recall import Recalled


def scores(candidates: Sequence[Candidate], recalled: Recalled) -> list[float]:
    sums = recalled.wording.sums(candidate.template for candidate in candidates)
    # It must not outvote what the user has said of pictures like this one.
    return ((1 - recalled.like_known) * sums @ recalled.picture).tolist()
