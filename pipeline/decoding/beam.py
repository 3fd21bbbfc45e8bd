"""Batched beam search over the decoder's key-value cache (Eq. 4)."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from ..models.kinds import AnyDecoder, AnyState
from ..settings import Decoding
from ..text.vocabulary import END

WHOLE = 0.1  # a caption is whole if the decoder would end it there with this probability


@torch.inference_mode()
def beam_search(
    decoder: AnyDecoder,
    state: AnyState,
    batch: int,
    ids: Tensor,
    decoding: Decoding,
    max_length: int,
) -> list[list[tuple[float, list[int]]]]:
    """Each item's scores and captions, best first, in the tokens `ids`, whose first is END.

    A beam that ends among the `beam_size` best candidates of a step is a finished caption, ranked
    by log-probability / length ** length_penalty. An item is done with `beam_size` of those. At
    `max_length`, the beams that are whole end and the others are dropped, so an item may get none.
    """
    size, device = decoding.beam_size, ids.device
    output_layer = decoder.output_layer(ids)
    finished: list[list[tuple[float, list[int]]]] = [[] for _ in range(batch)]
    items = torch.arange(batch, device=device)  # those not yet done
    scores = torch.zeros(batch, 1, device=device)  # [items, beams]; the prompts are read once
    tokens = torch.full((batch, 1), END, device=device)  # [items * beams, length]

    for length in range(max_length + 1):
        hidden = decoder(tokens[:, -1:], state)[:, 0]
        logits = F.linear(hidden, *output_layer).float().unflatten(0, scores.shape)
        candidates = logits.log_softmax(dim=-1).add_(scores[..., None])  # [items, beams, ids]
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
            for item, score, caption in zip(
                items[ended.nonzero()[:, 0]].tolist(),
                endings[ended].tolist(),
                tokens[ended.flatten(), 1:].tolist(),
                strict=True,
            ):
                finished[item].append((score / (length + 1) ** decoding.length_penalty, caption))

        going = [row for row, item in enumerate(items.tolist()) if len(finished[item]) < size]
        if not going or length == max_length:
            break
        keep = torch.tensor(going, device=device)
        parents = keep[:, None] * scores.shape[1] + chosen[keep] // len(ids)  # [items, beams]
        tokens = torch.cat([tokens[parents], ids[chosen[keep] % len(ids), None]], 2).flatten(0, 1)
        items, scores, state = items[keep], best[keep], state.branch(keep, parents)

    return [sorted(captions, reverse=True) for captions in finished]
