"""Exact replacements that speed up a frozen backbone. Tests hold each to the stock model."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..hardware import Hardware


class TanhGelu(nn.Module):
    """GELU's tanh form as x·sigmoid(2u), the same function: a CPU's tanh is far slower."""

    def forward(self, x: Tensor) -> Tensor:
        scale = 2 * math.sqrt(2 / math.pi)
        doubled = torch.addcmul(x.new_tensor(scale), x, x, value=0.044715 * scale).mul_(x)
        return doubled.sigmoid_().mul_(x)


class LastTokenLayer(nn.Module):
    """SigLIP's final text layer, computed for the only position that is pooled."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Tensor, *_: Any, **__: Any) -> Tensor:
        layer, attention = self.layer, self.layer.self_attn
        normed = layer.layer_norm1(x)  # [batch, tokens, width]
        q, k, v = (
            part.unflatten(-1, (attention.num_heads, -1)).transpose(1, 2)
            for part in (
                attention.q_proj(normed[:, -1:]),
                attention.k_proj(normed),
                attention.v_proj(normed),
            )
        )
        attended = F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        x = x[:, -1:] + attention.out_proj(attended)  # [batch, 1, width]
        return x + layer.mlp(layer.layer_norm2(x))


def tokens_first(_: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """A hook for SigLIP's pooling attention, which transposes its [batch, tokens, width] keys.

    Unless they are contiguous after that, torch copies a frozen weight once for each token.
    """
    probe, patches, _same = inputs
    patches = patches.transpose(0, 1).contiguous().transpose(0, 1)
    return probe, patches, patches


def contiguous_input(_: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """A hook for the first layer. Patches come transposed, and each residual sum would stay so."""
    return inputs[0].contiguous(), *inputs[1:]


def choose_attention(hardware: Hardware) -> str:
    """A name for transformers. On a CPU, bfloat16's fused kernel takes twice as long as ours."""
    from transformers import AttentionInterface, AttentionMaskInterface

    if hardware.device.type != "cpu" or hardware.dtype != torch.bfloat16:
        return "sdpa"
    AttentionInterface.register("multicap", _attend)
    # A name without a mask of its own would get none, even in a causal tower.
    AttentionMaskInterface.register("multicap", AttentionMaskInterface()["eager"])
    return "multicap"


def _attend(
    _: nn.Module, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, scaling: float, **__: Any
) -> tuple[Tensor, None]:
    """transformers' `eager`, less its float32 copy of the scores [batch, heads, tokens, tokens]."""
    scores = (q * scaling) @ k.mT
    weights = (scores if mask is None else scores.add_(mask)).softmax(dim=-1)
    return (weights @ v).transpose(1, 2).contiguous(), None


def replace_gelu(layers: Any, hardware: Hardware) -> None:
    """In transformers' CLIP or SigLIP layers, on a CPU in float32."""
    if hardware.device.type == "cpu" and hardware.dtype == torch.float32:
        for layer in layers:
            if layer.mlp.config.hidden_act == "gelu_pytorch_tanh":
                layer.mlp.activation_fn = TanhGelu()
