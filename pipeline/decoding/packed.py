"""A copy of a decoder that is faster on an x86 CPU, and only for inference."""

import copy
from itertools import pairwise
from types import SimpleNamespace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..encoding.fast_layers import PackedLinear
from ..models.decoder import Decoder

ROWS = 192  # of every product in bfloat16: a full batch's beams


class SteadyLinear(nn.Module):
    """A packed linear layer that computes and answers in `dtype`.

    A product's order of additions depends on its shape, and bfloat16's rounding would magnify that
    until a caption depended on the other files in its batch. So all its products have one shape.
    """

    def __init__(
        self, weight: Tensor, bias: Tensor, dtype: torch.dtype, gelu: bool = False
    ) -> None:
        super().__init__()
        linear = SimpleNamespace(weight=weight.to(dtype), bias=bias.detach().to(dtype))
        self.linear, self.dtype, self.width = PackedLinear(linear, gelu, "none"), dtype, len(weight)

    def forward(self, x: Tensor) -> Tensor:
        if self.dtype == torch.float32 and x.numel():
            return self.linear(x)
        rows = x.flatten(0, -2).to(self.dtype)
        if len(rows) == ROWS:
            return self.linear(rows.contiguous()).view(*x.shape[:-1], self.width)
        result = rows.new_empty(len(rows), self.width)
        for start in range(0, len(rows), ROWS):
            block = rows[start : start + ROWS]
            whole = block if len(block) == ROWS else F.pad(block, (0, 0, 0, ROWS - len(block)))
            result[start : start + ROWS] = self.linear(whole)[: len(block)]
        return result.view(*x.shape[:-1], self.width)


def packed_decoder(decoder: Decoder, dtype: torch.dtype) -> Decoder:
    """It shares the other weights with `decoder`."""
    replacements: dict[int, object] = {id(p): p for p in decoder.parameters()}
    for module in decoder.modules():
        for layer, following in pairwise([*module.children(), None]):
            if isinstance(layer, nn.Linear):
                gelu = isinstance(module, nn.Sequential) and isinstance(following, nn.GELU)
                replacements[id(layer)] = SteadyLinear(layer.weight, layer.bias, dtype, gelu)
                if gelu:
                    replacements[id(following)] = nn.Identity()
    return copy.deepcopy(decoder, replacements)
