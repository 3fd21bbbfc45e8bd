"""The multilingual language model of Section 2.2: a Transformer decoder with concept prompts."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..settings import MAX_TOKENS, Architecture


@dataclass
class State:
    """What decoding keeps between steps: the key-value cache.

    An item's beams share its row, each step adding a position for each. `visible` says which are
    a beam's own, so that choosing beams copies neither the prompts nor a beam's history.
    """

    lang: int
    prompts: Tensor  # [batch, K, width], which are read with the first tokens
    shown: list[Tensor]  # per layer, the features, from CrossAttention.prepare
    past: list[Tensor]  # per layer, the keys and values of the prompts and tokens so far
    position: int = 0  # tokens read so far
    visible: Tensor | None = None  # [batch, beams, positions], once there are beams

    def branch(self, items: Tensor, parents: Tensor) -> None:
        """Keep these rows, ascending. `parents` [items, beams] count among all beams so far."""
        batch, _, _, positions, _ = self.past[0].shape
        if self.visible is None:
            self.visible = torch.ones(batch, 1, positions, dtype=torch.bool, device=items.device)
        self.visible = self.visible.flatten(0, 1)[parents]
        if len(items) < batch:
            self.shown = [layer.index_select(0, items) for layer in self.shown]
            self.past = [layer.index_select(0, items) for layer in self.past]


def plain_attention(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
    scores = queries @ keys.mT * queries.shape[-1] ** -0.5
    return (scores if mask is None else scores.masked_fill(~mask, -torch.inf)).softmax(-1) @ values


class Attention(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.heads = shape.heads
        self.query = nn.Linear(shape.width, shape.width)
        self.key_value = nn.Linear(shape.width, 2 * shape.width)
        self.out = nn.Linear(shape.width, shape.width)

    def keys_values(self, x: Tensor) -> Tensor:
        """[batch, 2, heads, positions, width / heads]."""
        return self.key_value(x).unflatten(-1, (2, self.heads, -1)).permute(0, 2, 3, 1, 4)

    def forward(self, x: Tensor, keys_values: Tensor, mask: Tensor | None = None) -> Tensor:
        queries = self.query(x).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        # On a CPU, the fused kernel's bfloat16 gradient takes longer than plain products do.
        unfused = queries.dtype == torch.bfloat16 and queries.is_cpu
        attend = plain_attention if unfused else F.scaled_dot_product_attention
        keys, values = keys_values.unbind(1)
        return self.out(attend(queries, keys, values, mask).transpose(1, 2).flatten(2))


class CrossAttention(Attention):
    def prepare(self, features: Tensor) -> Tensor:
        """For one key, the whole output [batch, 1, width]: softmax gives it weight 1 always."""
        both = self.keys_values(features)
        return self.out(both[:, 1].transpose(1, 2).flatten(2)) if features.shape[1] == 1 else both

    def read(self, x: Tensor, prepared: Tensor) -> Tensor:
        return prepared.expand_as(x) if prepared.ndim == x.ndim else self(x, prepared)


class Block(nn.Module):
    """Self-attention, cross-attention and a feed-forward layer, each followed by a layer norm."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.attention = Attention(shape)
        self.cross = CrossAttention(shape) if shape.cross_attention else None
        self.feedforward = nn.Sequential(
            nn.Linear(shape.width, shape.feedforward),
            nn.GELU(),
            nn.Linear(shape.feedforward, shape.width),
        )
        self.norms = nn.ModuleList(nn.LayerNorm(shape.width) for _ in range(3))
        self.dropout = nn.Dropout(shape.dropout)

    def forward(self, x: Tensor, state: State, layer: int, mask: Tensor) -> Tensor:
        """Read x [batch, positions, width], and answer for its last `outputs` positions.

        `mask` [..., outputs, seen] says which of all the positions so far each of those sees.
        """
        outputs, seen = mask.shape[-2:]
        if state.position:
            state.past[layer] = _append(state.past[layer], self.attention.keys_values(x), seen)
        else:
            state.past.append(self.attention.keys_values(x))
        x, past = x[:, -outputs:], state.past[layer][..., :seen, :]
        x = self.norms[0](x + self.dropout(self.attention(x, past, mask)))
        if self.cross is not None:
            x = self.norms[1](x + self.dropout(self.cross.read(x, state.shown[layer])))
        return self.norms[2](x + self.dropout(self.feedforward(x)))


def _append(cache: Tensor, new: Tensor, end: int) -> Tensor:
    """Write `new` at the positions before `end`. A full cache is tripled, so copies are rare."""
    start = end - new.shape[3]
    if end > cache.shape[3]:
        full, cache = cache, cache.new_empty(*cache.shape[:3], 3 * end, cache.shape[4])
        cache[..., :start, :] = full[..., :start, :]
    cache[..., start:end, :] = new
    return cache


class Decoder(nn.Module):
    def __init__(
        self, shape: Architecture, feature_width: int, vocabulary_size: int, languages: int
    ) -> None:
        super().__init__()
        self.shape = shape
        # ω and ω′ of Eq. 2: the same structure, with separate weights
        self.project_prompts, self.project_features = (
            nn.Sequential(nn.Linear(feature_width, shape.width), nn.LayerNorm(shape.width))
            for _ in range(2)
        )
        self.token_embedding = nn.Embedding(vocabulary_size, shape.width)  # the output layer too
        self.position_embedding = nn.Embedding(MAX_TOKENS, shape.width)
        self.language_embedding = nn.Embedding(languages, shape.width)
        self.embedding_norm = nn.LayerNorm(shape.width)
        self.dropout = nn.Dropout(shape.dropout)
        self.blocks = nn.ModuleList(Block(shape) for _ in range(shape.layers))
        self.output_bias = nn.Parameter(torch.zeros(vocabulary_size))
        for module in self.modules():
            if isinstance(module, nn.Linear | nn.Embedding):
                nn.init.normal_(module.weight, std=0.02)
            if isinstance(module, nn.Linear):
                nn.init.zeros_(module.bias)

    def start(self, features: Tensor, prompts: Tensor, lang: int) -> State:
        """features [batch, frames, d] are the cross-attention keys; prompts are [batch, K, d]."""
        projected = self.project_features(features)
        crosses = [module for module in self.modules() if isinstance(module, CrossAttention)]
        shown = [cross.prepare(projected) for cross in crosses]
        return State(lang, self.project_prompts(prompts), shown, [])

    def forward(self, tokens: Tensor, state: State) -> Tensor:
        """Read tokens [batch, length] into a new `state`, and return [batch, length, width].

        It may then branch, and read tokens [batch * beams, 1] again and again.
        """
        length = tokens.shape[1]
        x = self.token_embedding(tokens)
        x = x + self.position_embedding.weight[state.position : state.position + length]
        if self.shape.language_embedding:
            x = x + self.language_embedding.weight[state.lang]
        x = self.embedding_norm(x)
        if state.visible is None:
            x = torch.cat([state.prompts, x], dim=1)  # Eq. 2
            mask = x.new_ones(x.shape[1], x.shape[1], dtype=torch.bool).tril()
            last_mask = mask[-length:]  # nothing reads the last layer's output at the prompts
        else:
            batch, beams, _ = state.visible.shape
            itself = torch.eye(beams, dtype=torch.bool, device=x.device).expand(batch, -1, -1)
            state.visible = torch.cat([state.visible, itself], dim=2)
            x = x.view(batch, beams, -1)
            mask = last_mask = state.visible[:, None]
        x = self.dropout(x)
        for layer, block in enumerate(self.blocks):
            x = block(x, state, layer, last_mask if block is self.blocks[-1] else mask)
        state.position += length
        return x.view(*tokens.shape, -1)

    def output_layer(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """The weight and bias that score only these tokens: those of one language."""
        return self.token_embedding(ids), self.output_bias.index_select(0, ids)
