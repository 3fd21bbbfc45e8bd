"""Concept prompts (Section 2.3)."""

from torch import Tensor


def nearest_concepts(features: Tensor, concepts: Tensor, count: int) -> Tensor:
    """The `count` concepts most like each item, best first.

    features [batch, frames, d] and concepts [concepts, d] give row numbers [batch, count].
    The mean of the frames' similarities is the similarity of the frames' mean.
    """
    return (features.mean(dim=1) @ concepts.T).topk(count, dim=-1).indices
