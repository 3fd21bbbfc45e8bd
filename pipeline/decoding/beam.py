"""Batched beam search over the decoder's key-value cache (Eq. 4)."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from ..models.kinds import AnyDecoder, AnyState
from ..settings import Decoding
from ..text.vocabulary import END

WHOLE = 0.1  # a caption is whole if the decoder would end it there with this probability


class Beams:
    """A decoder at work on a batch. It writes the tokens `ids`, the first of which is END."""

    def __init__(self, decoder: AnyDecoder, state: AnyState, items: int, ids: Tensor) -> None:
        self.ids, self._decoder, self._state = ids, decoder, state
        self._output_layer = decoder.output_layer(ids)
        # [items, beams, length]. There is one beam at first, so that the prompts are read once.
        self.tokens = ids.new_full((items, 1, 1), END)

    def read(self) -> Tensor:
        """The log-probabilities of the next token, [items, beams, ids]."""
        hidden = self._decoder(self.tokens[..., -1].reshape(-1, 1), self._state)[:, 0]
        logits = F.linear(hidden, *self._output_layer).float()
        return logits.log_softmax(dim=-1).unflatten(0, self.tokens.shape[:2])

    def extend(self, items: Tensor, parents: Tensor, chosen: Tensor) -> None:
        """Keep these items. Each new beam, of [items, beams], adds a place in `ids` to a parent."""
        self._state.branch(items, items[:, None] * self.tokens.shape[1] + parents)
        self.tokens = torch.cat([self.tokens[items[:, None], parents], self.ids[chosen, None]], 2)


@torch.inference_mode()
def beam_search(
    beams: Beams, decoding: Decoding, max_length: int
) -> list[list[tuple[float, list[int]]]]:
    """Each item's scores and captions, best first.

    A beam that ends among the `beam_size` best candidates of a step is a finished caption, ranked
    by log-probability / length ** length_penalty. An item is done with `beam_size` of those. At
    `max_length`, the beams that are whole end and the others are dropped, so an item may get none.
    """
    size, ids = decoding.beam_size, beams.ids
    finished: list[list[tuple[float, list[int]]]] = [[] for _ in range(len(beams.tokens))]
    items = torch.arange(len(finished), device=ids.device)  # those not yet done
    scores = torch.zeros(len(finished), 1, device=ids.device)  # [items, beams]

    for length in range(max_length + 1):
        candidates = beams.read().add_(scores[..., None])  # [items, beams, ids]
        endings = candidates[..., 0].clone()
        candidates[..., 0] = -math.inf
        best, chosen = candidates.flatten(1).topk(min(size, candidates[0].numel()))

        if length >= decoding.min_length:
            ended = endings > -math.inf
            if length == max_length:
                ended &= endings - scores >= math.log(WHOLE)
            else:
                rivals = torch.cat([best, endings], dim=1)
                ended &= endings >= rivals.topk(min(size, rivals.shape[1])).values[:, -1:]
            found = items[ended.nonzero()[:, 0]], endings[ended], beams.tokens[ended][:, 1:]
            for item, score, caption in zip(*(part.tolist() for part in found), strict=True):
                finished[item].append((score / (length + 1) ** decoding.length_penalty, caption))

        going = [row for row, item in enumerate(items.tolist()) if len(finished[item]) < size]
        if not going or length == max_length:
            break
        keep = ids.new_tensor(going)
        beams.extend(keep, chosen[keep] // len(ids), chosen[keep] % len(ids))
        items, scores = items[keep], best[keep]

    return [sorted(captions, reverse=True) for captions in finished]
