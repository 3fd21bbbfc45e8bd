"""A copy of a decoder that is faster on an x86 CPU, and only for inference."""

import copy
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..hardware import Hardware
from ..models.decoder import Decoder

ROWS = 192  # of every product in bfloat16: a full batch's beams
PRIVATE_CALLS = ("_reorder_linear_weight", "_linear_pointwise", "_is_mkldnn_bf16_supported")


def can_pack(hardware: Hardware) -> bool:
    x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if hardware.device.type != "cpu" or not x86 or not torch.backends.mkldnn.is_available():
        return False
    if not all(hasattr(torch.ops.mkldnn, name) for name in PRIVATE_CALLS):
        return False
    return hardware.dtype != torch.bfloat16 or torch.ops.mkldnn._is_mkldnn_bf16_supported()


class SteadyLinear(nn.Module):
    """A linear layer on oneDNN, in `dtype`, with its weights laid out once and an optional GELU.

    A product's order of additions depends on its shape, and bfloat16's rounding would magnify that
    until a caption depended on the other files in its batch. So all its products have one shape.
    """

    def __init__(
        self, weight: Tensor, bias: Tensor, dtype: torch.dtype, gelu: bool = False
    ) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach().to(dtype), 1024)
        self.bias, self.dtype, self.width = bias.detach().to(dtype), dtype, len(weight)
        self.activation: tuple[object, ...] = ("gelu", [], "none") if gelu else ("none", [], "")

    def linear(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self.packed, self.bias, *self.activation)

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
