"""What `plus` learns from unlabelled pictures: which sentences the backbone overrates.

Some sentences, the hubs, are near all of a field's pictures because of how they are worded. Others
are near because the pictures really show their subject. Sentences on one subject share the second
cause, so a sentence's bias is only how much nearer it is than those around it. A subject is
therefore never raised for being absent from the pictures, nor lowered for being common there.
"""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from ...encoding.index import BLOCK
from ...errors import warn
from ...sampling import spread
from .bank import Bank
from .confidence import Calibration
from .memory import Memory

ANCHORS = 1_500  # sentences that stand for the corpus's subjects
SHARPNESS = 6.0  # an anchor at the corpus's mean distance weighs e to the minus this
STRENGTH = 0.5  # the share of a sentence's excess that is taken off


def with_unlabelled(memory: Memory, pictures: Tensor) -> Memory:
    bias = hub_bias(memory.bank, pictures, memory.calibration)
    return replace(memory, bank=replace(memory.bank, bias=bias))


def hub_bias(bank: Bank, pictures: Tensor, calibration: Calibration) -> Tensor:
    """[sentences], from `pictures` [items, d].

    Each counts by its confidence, because those of another field would point to other hubs.
    """
    pictures = F.normalize(pictures.float(), dim=-1)
    scans = (bank.scan(part[:, None], 1.0)[1] for part in pictures.split(64))
    confidences = torch.tensor([x for found in scans for x in calibration.confidences(found)])
    if 2 * (foreign := int((confidences < 0.5).sum())) > len(pictures):
        warn(
            f"The corpus has nothing like {foreign:,} of the {len(pictures):,} unlabelled "
            "pictures, so little is learnt from them. Are they of another field?"
        )
    mean = confidences @ pictures / len(pictures)
    anchors = bank.vectors(spread(range(len(bank)), ANCHORS))
    distance = (1 - (anchors @ anchors.T).mean()).clamp(min=1e-3)
    excess = []
    for rows in torch.arange(len(bank)).split(BLOCK):
        sentences = bank.vectors(rows.tolist())
        weights = (sentences @ anchors.T * (SHARPNESS / distance)).softmax(dim=1)
        excess.append(sentences @ mean - weights @ (anchors @ mean))
    return STRENGTH * torch.cat(excess)
