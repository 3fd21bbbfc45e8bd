"""The multilingual language model of Section 2.2: a Transformer decoder with concept prompts."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..settings import MAX_TOKENS, Architecture

KeyValue = tuple[Tensor, Tensor]  # each [batch, heads, positions, width / heads]


@dataclass
class State:
    """What decoding keeps between steps: the key-value cache.

    An item's beams share its row, each step adding a position for each. `visible` says which are
    a beam's own, so that choosing beams copies neither the prompts nor a beam's history.
    """

    lang: int
    position: int  # tokens read so far
    prompts: Tensor | None  # [batch, K, width], until they have been read
    shown: list[KeyValue | Tensor | None]  # per layer, the features, from CrossAttention.prepare
    past: list[KeyValue | None]  # per layer, the keys and values of prompts and tokens
    visible: Tensor | None = None  # [batch, beams, positions], once there are beams

    def select(self, rows: Tensor) -> "State":
        """The state of these batch rows, which may repeat."""

        def take(pair: KeyValue) -> KeyValue:
            return pair[0].index_select(0, rows), pair[1].index_select(0, rows)

        shown = [m[rows] if isinstance(m, Tensor) else m and take(m) for m in self.shown]
        prompts = None if self.prompts is None else self.prompts[rows]
        visible = None if self.visible is None else self.visible[rows]
        past = [pair and take(pair) for pair in self.past]
        return State(self.lang, self.position, prompts, shown, past, visible)

    def branch(self, items: Tensor, parents: Tensor) -> "State":
        """Keep these rows, ascending. `parents` [items, beams] count among all beams so far.

        The result takes over this state's cache.
        """
        visible = self.visible
        if visible is None:
            batch, _, positions, _ = next(filter(None, self.past))[0].shape
            visible = torch.ones(batch, 1, positions, dtype=torch.bool, device=items.device)
        kept = self if len(items) == len(visible) else self.select(items)
        return replace(kept, visible=visible.flatten(0, 1)[parents])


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

    def keys_values(self, x: Tensor) -> KeyValue:
        keys, values = self.key_value(x).chunk(2, dim=-1)
        return self._split_heads(keys), self._split_heads(values)

    def forward(self, x: Tensor, keys_values: KeyValue, mask: Tensor | None = None) -> Tensor:
        queries = self._split_heads(self.query(x))
        # On a CPU, the fused kernel's bfloat16 gradient takes longer than plain products do.
        unfused = queries.dtype == torch.bfloat16 and queries.is_cpu
        attend = plain_attention if unfused else F.scaled_dot_product_attention
        attended = attend(queries, *keys_values, mask)
        return self.out(attended.transpose(1, 2).flatten(2))

    def _split_heads(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)


class CrossAttention(Attention):
    def prepare(self, features: Tensor) -> KeyValue | Tensor:
        """For one key, the whole output [batch, 1, width]: softmax gives it weight 1 always."""
        keys, values = self.keys_values(features)
        if features.shape[1] == 1:
            return self.out(values.transpose(1, 2).flatten(2))
        return keys, values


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

    def forward(
        self,
        x: Tensor,
        shown: KeyValue | Tensor | None,
        past: KeyValue | None,
        outputs: int,
        mask: Tensor | None = None,
    ) -> tuple[Tensor, KeyValue]:
        """Read x [batch, positions, width], and answer for its last `outputs` positions.

        With the `mask` of beams, `past` is written in place, and may have room to spare.
        """
        keys, values = new = self.attention.keys_values(x)
        if past is None:
            past = new
        elif mask is None:
            past = torch.cat([past[0], keys], dim=2), torch.cat([past[1], values], dim=2)
            keys, values = past
        else:
            seen = mask.shape[-1]
            past = _append(past[0], keys, seen), _append(past[1], values, seen)
            keys, values = past[0][:, :, :seen], past[1][:, :, :seen]
        x = x[:, -outputs:]
        if mask is None and outputs > 1:  # causal over prompts and tokens alike
            seen = keys.shape[2]
            mask = torch.ones(outputs, seen, dtype=torch.bool, device=x.device).tril(seen - outputs)
        x = self.norms[0](x + self.dropout(self.attention(x, (keys, values), mask)))
        if self.cross is not None:
            read = shown if isinstance(shown, Tensor) else self.cross(x, shown)
            x = self.norms[1](x + self.dropout(read.expand_as(x)))
        return self.norms[2](x + self.dropout(self.feedforward(x))), past


def _append(cache: Tensor, new: Tensor, end: int) -> Tensor:
    """Write `new` at the positions before `end`. A full cache is tripled, so copies are rare."""
    start = end - new.shape[2]
    if end > cache.shape[2]:
        full, cache = cache, cache.new_empty(*cache.shape[:2], 3 * end, cache.shape[3])
        cache[:, :, :start] = full[:, :, :start]
    cache[:, :, start:end] = new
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
        shown = [
            block.cross.prepare(projected) if isinstance(block.cross, CrossAttention) else None
            for block in self.blocks
        ]
        return State(lang, 0, self.project_prompts(prompts), shown, [None] * len(self.blocks))

    def forward(self, tokens: Tensor, state: State) -> Tensor:
        """Read tokens [batch, length] into `state`, and return [batch, length, width].

        Once `state` has branched, they are [batch * beams, 1].
        """
        length, mask = tokens.shape[1], None
        x = self.token_embedding(tokens)
        x = x + self.position_embedding.weight[state.position : state.position + length]
        if self.shape.language_embedding:
            x = x + self.language_embedding.weight[state.lang]
        x = self.embedding_norm(x)
        if state.prompts is not None:
            x = torch.cat([state.prompts, x], dim=1)  # Eq. 2
        if state.visible is not None:
            batch, beams, _ = state.visible.shape
            itself = torch.eye(beams, dtype=torch.bool, device=x.device).expand(batch, -1, -1)
            state.visible = torch.cat([state.visible, itself], dim=2)
            x, mask = x.view(batch, beams, -1), state.visible[:, None]
        x, answers = self.dropout(x), tokens.numel() // len(x)
        for layer, block in enumerate(self.blocks):
            # Nothing reads the last layer's output at the prompts, so it is not computed.
            outputs = answers if block is self.blocks[-1] else x.shape[1]
            x, state.past[layer] = block(x, state.shown[layer], state.past[layer], outputs, mask)
        state.prompts, state.position = None, state.position + length
        return x.view(*tokens.shape, -1)

    def output_layer(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """The weight and bias that score only these tokens: those of one language."""
        return self.token_embedding(ids), self.output_bias.index_select(0, ids)
