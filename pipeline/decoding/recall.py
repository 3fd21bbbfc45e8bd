"""What `plus` recalls for a picture: its projection, its nearest sentences, and a confidence."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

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


def pooled(frames: Tensor) -> Tensor:
    """From [batch, frames, d] to unit vectors [batch, d]."""
    return F.normalize(frames.mean(dim=1), dim=-1)


def project(frames: Tensor, features: Tensor, temperature: float) -> Tensor:
    """Each item as a mean of the memory's features [sentences, d], near ones weighing most.

    A video's frames are projected one by one: their mean would recall only its main scene.
    """
    similarities = F.normalize(frames, dim=-1) @ features.T  # [batch, frames, sentences]
    projected = F.normalize((similarities / temperature).softmax(dim=-1) @ features, dim=-1)
    return pooled(projected)[:, None]  # [batch, 1, d], as a sentence is


def recall(
    frames: Tensor, memory: Memory, features: Tensor, lang: str, decoding: Decoding
) -> list[Recalled]:
    """`features` are the memory's, on the device and in the precision of `frames`."""
    pictures, sentences = pooled(frames), memory.sentences[lang]
    similarities = pictures @ features.T  # [batch, sentences]
    shares = contrast(similarities) / max(memory.contrast, 1e-3)
    confidences = torch.sigmoid((shares - EVEN) / STEP).tolist()

    written = torch.tensor(
        [row for row, text in enumerate(sentences) if text], device=frames.device
    )
    nearest, places = similarities[:, written].topk(min(decoding.voters, len(written)))
    votes = (nearest / decoding.vote_temperature).softmax(dim=-1)
    return [
        Recalled(picture, [sentences[row] for row in rows], weights, round(confidence, 3))
        for picture, rows, weights, confidence in zip(
            pictures.cpu(), written[places].tolist(), votes.cpu(), confidences, strict=True
        )
    ]
