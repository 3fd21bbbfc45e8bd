"""Exact replacements that speed up a frozen backbone. Tests hold each to the stock model."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..hardware import Hardware


class PackedLinear(nn.Module):
    """A linear layer on oneDNN, with its weights laid out once and an optional fused GELU."""

    def __init__(self, linear: nn.Linear, gelu: bool = False) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 1024)
        self.bias = linear.bias
        self.activation: tuple[Any, ...] = ("gelu", [], "tanh") if gelu else ("none", [], "")

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self.packed, self.bias, *self.activation)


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


def pack_layers(layers: Any, hardware: Hardware) -> None:
    """Move the matrix products of transformers' CLIP or SigLIP layers to oneDNN, on x86 CPUs."""
    x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if hardware.device.type != "cpu" or not x86 or not torch.backends.mkldnn.is_available():
        return
    if hardware.dtype == torch.bfloat16 and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        return
    for layer in layers:
        for name in ("q_proj", "k_proj", "v_proj", "out_proj"):
            setattr(layer.self_attn, name, PackedLinear(getattr(layer.self_attn, name)))
        mlp = layer.mlp
        gelu = mlp.config.hidden_act == "gelu_pytorch_tanh"
        mlp.fc1, mlp.fc2 = PackedLinear(mlp.fc1, gelu), PackedLinear(mlp.fc2)
        if gelu:
            mlp.activation_fn = nn.Identity()
