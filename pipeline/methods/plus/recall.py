"""What `plus` recalls for a picture: its projection, its nearest sentences, and a confidence."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ...settings import Decoding
from ..interface import Condition
from .bank import pooled
from .memory import Memory, contrast

# Confidence is a sigmoid of a picture's contrast, taken as a share of a typical sentence's. Both
# constants are from validation pictures and SigLIP.
HALF_CONFIDENCE = 0.37  # the share at which the confidence is one half
CONFIDENCE_SCALE = 0.03  # the rise in the share that multiplies the odds by e
NEAREST = 5  # training sentences that come with a caption


@dataclass(frozen=True, kw_only=True)
class Recalled(Condition):
    picture: Tensor  # [d], not projected, on the CPU
    voters: list[str]  # the nearest sentences in the language, nearest first
    weights: Tensor  # [voters]: their votes, which sum to 1


def recall_batch(frames: Tensor, memory: Memory, lang: str, decoding: Decoding) -> list[Recalled]:
    """For frames [batch, frames, d]."""
    projected, similarities = memory.bank.scan(frames, decoding.temperature)
    shares = contrast(similarities) / max(memory.contrast, 1e-3)
    confidences = torch.sigmoid((shares - HALF_CONFIDENCE) / CONFIDENCE_SCALE).tolist()

    sentences = memory.sentences[lang]
    written = memory.written[lang].to(frames.device)
    count = min(decoding.voters, int(written.sum()))
    nearest, rows = memory.bank.unbiased(similarities).where(written, -torch.inf).topk(count)
    voters = [[sentences[row] for row in item] for item in rows.tolist()]
    weights = (nearest / decoding.vote_temperature).softmax(dim=-1).cpu()
    return [
        Recalled(
            lang,
            projected[item],
            list(dict.fromkeys(voters[item]))[:NEAREST],
            round(confidences[item], 3),
            picture=picture,
            voters=voters[item],
            weights=weights[item],
        )
        for item, picture in enumerate(pooled(frames).cpu())
    ]
