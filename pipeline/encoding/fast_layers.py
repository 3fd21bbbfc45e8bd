"""Exact replacements that speed up a frozen backbone. Tests hold each to the stock model."""

import copy
import math
import timeit
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..hardware import Hardware


class PackedLinear(nn.Module):
    """A linear layer on oneDNN, with its weights laid out once and an optional fused GELU."""

    def __init__(self, linear: Any, gelu: bool = False, approximate: str = "tanh") -> None:
        """`linear` is anything with the `weight` and `bias` of one. `approximate` is GELU's."""
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 1024)
        self.bias = linear.bias
        self.activation: tuple[Any, ...] = ("gelu", [], approximate) if gelu else ("none", [], "")

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self.packed, self.bias, *self.activation)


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


def can_pack(hardware: Hardware) -> bool:
    x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if hardware.device.type != "cpu" or not x86 or not torch.backends.mkldnn.is_available():
        return False
    return hardware.dtype != torch.bfloat16 or torch.ops.mkldnn._is_mkldnn_bf16_supported()


def pack_layers(layers: Any, hardware: Hardware) -> None:
    """Speed up transformers' CLIP or SigLIP layers on a CPU, with oneDNN where that wins."""
    if hardware.device.type == "cpu" and hardware.dtype == torch.float32:
        for layer in layers:
            if layer.mlp.config.hidden_act == "gelu_pytorch_tanh":
                layer.mlp.activation_fn = TanhGelu()
    if not can_pack(hardware) or not _packing_pays(layers[0].mlp):
        return
    for layer in layers:
        for name in ("q_proj", "k_proj", "v_proj", "out_proj"):
            setattr(layer.self_attn, name, PackedLinear(getattr(layer.self_attn, name)))
        _pack_mlp(layer.mlp)


def _pack_mlp(mlp: Any) -> None:
    gelu = mlp.config.hidden_act == "gelu_pytorch_tanh"
    mlp.fc1, mlp.fc2 = PackedLinear(mlp.fc1, gelu), PackedLinear(mlp.fc2)
    if gelu:
        mlp.activation_fn = nn.Identity()


def _packing_pays(mlp: Any) -> bool:
    """Timed, because CPUs with the same instructions disagree on whether oneDNN beats MKL."""
    packed = copy.deepcopy(mlp)
    _pack_mlp(packed)
    x = torch.ones(1024, mlp.fc1.in_features, dtype=mlp.fc1.weight.dtype)
    rounds = [[timeit.timeit(partial(m, x), number=1) for m in (packed, mlp)] for _ in range(3)]
    return min(new for new, _ in rounds) < min(old for _, old in rounds)
