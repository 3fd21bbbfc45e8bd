"""MultiCapCLIP: two augmentations bridge the gap between text and pictures (Section 2.4).

Its concept prompts are an input of the decoder, which any method may use: see models/prompts.py.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from .interface import Method


class Paper(Method):
    def choose_rows(self, rows: Tensor, neighbours: Tensor) -> Tensor:
        return input_augmentation(rows, neighbours)

    def augment(self, features: Tensor) -> Tensor:
        return feature_augmentation(features, self.settings.noise)


def input_augmentation(rows: Tensor, neighbours: Tensor) -> Tensor:
    """Eq. 5: swap each sentence for one of its N neighbours [sentences, N], itself among them."""
    return neighbours[rows, torch.randint(neighbours.shape[1], rows.shape)]


def feature_augmentation(features: Tensor, noise: float) -> Tensor:
    """Eq. 6. `noise` is ε: the standard deviation of each coordinate."""
    return F.normalize(features + noise * torch.randn_like(features), dim=-1)


METHOD = Paper
