"""The features in a model's memory, whole or compressed, and the one pass that searches them.

FAISS makes the compressed form (`encoding/index.py`), and torch reads it: so the two never share a
process, a GPU can do the search, and a stranger's model is still only tensors.
"""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional as F

from ...encoding.index import BLOCK
from ..interface import pooled


@dataclass(frozen=True, eq=False)
class Bank:
    features: Tensor  # [sentences, d] in float16; or, with a basis, the codes of an `Index`
    basis: Tensor | None = None
    bias: Tensor | None = None  # [sentences], from `hubs.py`: comes off each similarity

    def __len__(self) -> int:
        return len(self.features)

    def vectors(self, rows: list[int]) -> Tensor:
        """[rows, d] in float32."""
        return self._decoded(self.features[rows].float())

    def extended(self, vectors: Tensor) -> "Bank":
        bias = None if self.bias is None else F.pad(self.bias, (0, len(vectors)))
        if self.basis is None:
            return Bank(torch.cat([self.features, vectors.to(self.features)]), None, bias)
        steps, offset = self.basis[:-1], self.basis[-1]  # the steps are at right angles
        codes = ((vectors - offset) @ steps.T / steps.square().sum(dim=1)).round().clamp(0, 255)
        features = torch.cat([self.features, F.pad(codes, (0, 1), value=1).byte()])
        return replace(self, features=features, bias=bias)

    def scan(
        self, frames: Tensor, temperature: float, lift: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """For frames [batch, frames, d], the projections [batch, 1, d] and [batch, sentences].

        A projection is a mean of the features, near ones weighing most. A video's frames are
        projected one by one: their mean would recall only its main scene. The second result is
        each sentence's similarity to the frames' mean, before any bias. `lift` [batch, sentences]
        is added to the logarithms of the weights.
        """
        if self.features.device != frames.device:
            return _moved(self, frames.device).scan(frames, temperature, lift)
        frames = F.normalize(frames, dim=-1)
        queries = frames if self.basis is None else frames @ self.basis.T  # so nothing is decoded
        similarities = frames.new_empty(len(frames), len(self))
        mixed, top = torch.zeros_like(queries), torch.full_like(queries[..., :1], -torch.inf)
        for start in range(0, len(self), BLOCK):
            block = self.features[start : start + BLOCK].float()
            scores = queries @ block.T  # [batch, frames, block]
            similarities[:, start : start + BLOCK] = scores.mean(dim=1)
            if self.bias is not None:
                scores -= self.bias[start : start + BLOCK]
            if lift is not None:
                scores += temperature * lift[:, None, start : start + BLOCK]
            # A softmax in pieces. It needs no denominator, because the mean is normalized.
            old, top = top, torch.maximum(top, scores.amax(dim=-1, keepdim=True))
            weights = scores.sub_(top).div_(temperature).exp_()
            mixed = mixed * ((old - top) / temperature).exp() + weights @ block
        projected = pooled(F.normalize(self._decoded(mixed), dim=-1))
        lengths = frames.mean(dim=1).norm(dim=-1, keepdim=True).clamp(min=1e-12)
        return projected[:, None], similarities.div_(lengths)

    def unbiased(self, similarities: Tensor) -> Tensor:
        return similarities if self.bias is None else similarities - self.bias.to(similarities)

    def _decoded(self, rows: Tensor) -> Tensor:
        return rows if self.basis is None else rows @ self.basis

    def pack(self) -> dict[str, Tensor]:
        """Codes are deflated axis by axis, because each has its own spread."""
        bias = {} if self.bias is None else {"bias": self.bias}
        if self.basis is None:
            return {"features": self.features} | bias
        deflate = zlib.compressobj(memLevel=9, strategy=zlib.Z_HUFFMAN_ONLY)
        packed = bytearray()
        for axes in self.features.split(64, dim=1):
            packed += deflate.compress(axes.T.contiguous().numpy().data)
        packed += deflate.flush()
        return {"codes": torch.frombuffer(packed, dtype=torch.uint8), "basis": self.basis} | bias

    @classmethod
    def unpack(cls, tensors: Mapping[str, Tensor]) -> "Bank":
        if "basis" not in tensors:
            return cls(tensors["features"], None, tensors.get("bias"))
        codes = bytearray(zlib.decompress(tensors["codes"].numpy().data))
        axes = torch.frombuffer(codes, dtype=torch.uint8).view(len(tensors["basis"]), -1)
        return cls(axes.T, tensors["basis"], tensors.get("bias"))


@lru_cache(maxsize=2)
def _moved(bank: Bank, device: torch.device) -> Bank:
    parts = (None if part is None else part.to(device) for part in (bank.basis, bank.bias))
    return Bank(bank.features.to(device), *parts)
