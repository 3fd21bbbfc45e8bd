"""Whether the memory holds anything like a picture: a sigmoid that is calibrated for each model."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from .bank import Bank

DIRECTIONS = 128  # random ones, which stand for pictures that the text knows nothing of
ABOVE_CHANCE = 1.5  # times their contrast, at which the confidence is one half
MOST_OF_TYPICAL = 0.7  # but no picture is asked for more of a sentence's own contrast than this
SCALE = 0.07  # as a share of that value


@dataclass(frozen=True)
class Calibration:
    measure: str  # `nearest`, the highest similarity; or `contrast`
    half: float  # its value at a confidence of one half
    scale: float  # the rise in it that multiplies the odds by e

    def confidences(self, similarities: Tensor) -> list[float]:
        """For [pictures, sentences]."""
        found = similarities.amax(dim=1) if self.measure == "nearest" else contrast(similarities)
        return torch.sigmoid((found - self.half) / self.scale).tolist()


# Backbones whose similarities were measured to mean the same in any corpus.
MEASURED = {
    "google/siglip-base-patch16-224": Calibration("nearest", 0.055, 0.008),
    "google/siglip2-base-patch16-224": Calibration("nearest", 0.094, 0.008),
    "google/siglip2-base-patch16-384": Calibration("nearest", 0.094, 0.008),
}


def calibrate(bank: Bank, backbone: str, typical: float) -> Calibration:
    """`typical` is the contrast of a typical sentence."""
    if backbone in MEASURED:
        return MEASURED[backbone]
    seeded, width = torch.Generator().manual_seed(0), bank.vectors([0]).shape[1]
    directions = F.normalize(torch.randn(DIRECTIONS, 1, width, generator=seeded), dim=-1)
    found = torch.cat([contrast(bank.scan(part, 1.0)[1]) for part in directions.split(64)])
    half = max(min(ABOVE_CHANCE * float(found.mean()), MOST_OF_TYPICAL * typical), 1e-3)
    return Calibration("contrast", half, SCALE * half)


def contrast(similarities: Tensor) -> Tensor:
    """For each row of [queries, sentences]: the mean of the five highest, less the mean of all."""
    nearest = similarities.topk(min(5, similarities.shape[1])).values
    return nearest.mean(dim=1) - similarities.mean(dim=1)
