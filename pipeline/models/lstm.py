"""NIC, the LSTM captioner of the Flickr8k-CN paper (Section 4), as a second decoder."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..settings import Architecture

Carry = tuple[Tensor, Tensor]  # h and c, each [layers, batch, width]


@dataclass
class LstmState:
    lang: int
    carry: Carry

    def branch(self, items: Tensor, parents: Tensor) -> None:
        rows = parents.flatten()
        self.carry = self.carry[0].index_select(1, rows), self.carry[1].index_select(1, rows)


class LstmDecoder(nn.Module):
    def __init__(
        self, shape: Architecture, feature_width: int, vocabulary_size: int, languages: int
    ) -> None:
        super().__init__()
        self.shape = shape
        # W_e of Eq. 2. The norm brings a unit vector's small coordinates to the words' scale.
        self.project = nn.Sequential(
            nn.Linear(feature_width, shape.width), nn.LayerNorm(shape.width)
        )
        self.token_embedding = nn.Embedding(vocabulary_size, shape.width)  # W_s of Eq. 3
        self.language_embedding = nn.Embedding(languages, shape.width)
        nn.init.zeros_(self.language_embedding.weight)
        self.lstm = nn.LSTM(shape.width, shape.width, shape.layers, batch_first=True)
        self.dropout = nn.Dropout(shape.dropout)
        self.output = nn.Linear(shape.width, vocabulary_size)

    def start(self, features: Tensor, prompts: Tensor, lang: int) -> LstmState:
        """Eq. 4: read any prompts [batch, K, d], then the mean of features [batch, frames, d]."""
        shown = [prompts, features.mean(dim=1, keepdim=True)]
        x = torch.cat(shown if self.shape.cross_attention else shown[:1], dim=1)
        return LstmState(lang, self._read(self.project(x), None)[1])

    def forward(self, tokens: Tensor, state: LstmState) -> Tensor:
        """Eq. 5: read tokens [batch, length] into `state`, and return [batch, length, width]."""
        x = self.token_embedding(tokens)
        if self.shape.language_embedding:
            x = x + self.language_embedding.weight[state.lang]
        hidden, state.carry = self._read(x, state.carry)
        return self.dropout(hidden)

    def _read(self, x: Tensor, carry: Carry | None) -> tuple[Tensor, Carry]:
        # Never in bfloat16: on some CPUs oneDNN has no such LSTM, and torch does not fall back.
        with torch.autocast(x.device.type, enabled=False):
            return self.lstm(self.dropout(x).to(self.output.weight.dtype), carry)

    def output_layer(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        return self.output.weight.index_select(0, ids), self.output.bias.index_select(0, ids)
