"""Eq. 3: cross-entropy with label smoothing, in fewer passes over the logits than torch's."""

from typing import Any

import torch
from torch import Tensor


def cross_entropy(logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """The mean over logits [tokens, ids] and targets [tokens]. It can be differentiated once."""
    return _CrossEntropy.apply(logits, targets[:, None], smoothing)


class _CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        log_probs = logits.log_softmax(dim=-1, dtype=torch.float32)
        ctx.save_for_backward(log_probs, targets)
        ctx.smoothing = smoothing
        return -torch.lerp(log_probs.gather(1, targets).mean(), log_probs.mean(), smoothing)

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor, None, None]:
        log_probs, targets = ctx.saved_tensors
        tokens, ids = log_probs.shape
        gradient = log_probs.exp_().sub_(ctx.smoothing / ids)  # softmax minus the smoothed target
        gradient.scatter_add_(1, targets, gradient.new_full(targets.shape, ctx.smoothing - 1))
        return gradient.mul_(outer[0] / tokens), None, None
