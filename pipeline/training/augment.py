"""The two augmentations that bridge the gap between text and pictures (Section 2.4)."""

import torch
from torch import Tensor
from torch.nn import functional as F


def input_augmentation(rows: Tensor, neighbours: Tensor) -> Tensor:
    """Eq. 5: swap each sentence for one of its N neighbours [sentences, N], itself among them."""
    return neighbours[rows, torch.randint(neighbours.shape[1], rows.shape)]


def feature_augmentation(features: Tensor, noise: float) -> Tensor:
    """Eq. 6. `noise` is ε: the standard deviation of each coordinate."""
    return F.normalize(features + noise * torch.randn_like(features), dim=-1)
