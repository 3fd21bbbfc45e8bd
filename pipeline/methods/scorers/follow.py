"""The cosine to what the caption in the model's first language says."""

from collections.abc import Sequence

from torch.nn import functional as F

from ..interface import Candidate
from ..plus.recall import Recalled


def scores(candidates: Sequence[Candidate], recalled: Recalled) -> list[float]:
    if recalled.lead is None:
        return [0.0] * len(candidates)
    # The word vectors of all languages lie in one space, the backbone's.
    first = recalled.memory.wording(next(iter(recalled.memory.sentences)))
    sums = recalled.wording.sums(candidate.template for candidate in candidates)
    return F.cosine_similarity(sums, first.sums([recalled.lead])).tolist()
