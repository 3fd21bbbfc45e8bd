"""Dropout that draws a quarter of the random numbers, which on a CPU are most of its cost."""

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.p or x.device.type != "cpu":
            return super().forward(x)
        words = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.int16)[: x.numel()].view(x.shape)  # even over the 65,536 values
        kept = draws >= int(self.p * 2**16) - 2**15
        return x * kept.to(x.dtype).div_(1 - self.p)
