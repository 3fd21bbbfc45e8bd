"""What `plus` recalls for a picture: its nearest sentences, and a confidence."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..models.bank import pooled
from ..models.memory import Memory, contrast
from ..settings import Decoding

# A picture's contrast as a share of a typical sentence's: the share at which the confidence is one
# half, and the step that multiplies its odds by e. From validation pictures and SigLIP.
EVEN, STEP = 0.37, 0.03


@dataclass(frozen=True)
class Recalled:
    picture: Tensor  # [d], on the CPU
    sentences: list[str]  # the nearest in one language, nearest first
    weights: Tensor  # [sentences]: their votes, which sum to 1
    confidence: float


def recall(
    frames: Tensor, similarities: Tensor, memory: Memory, lang: str, decoding: Decoding
) -> list[Recalled]:
    """`similarities` [batch, sentences] are from `Bank.scan`."""
    shares = contrast(similarities) / max(memory.contrast, 1e-3)
    confidences = torch.sigmoid((shares - EVEN) / STEP).tolist()

    sentences = memory.sentences[lang]
    written = torch.from_numpy(np.fromiter(map(bool, sentences), bool)).to(frames.device)
    voters = min(decoding.voters, int(written.sum()))
    nearest, places = similarities.where(written, -torch.inf).topk(voters)
    votes = (nearest / decoding.vote_temperature).softmax(dim=-1)
    return [
        Recalled(picture, [sentences[row] for row in rows], weights, round(confidence, 3))
        for picture, rows, weights, confidence in zip(
            pooled(frames).cpu(), places.tolist(), votes.cpu(), confidences, strict=True
        )
    ]
