"""What `plus` recalls for a picture: its projection, its nearest sentences, and a confidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from ..interface import Condition, pooled
from ..plus_settings import PlusDecoding
from .memory import Memory
from .wording import Wording

NEAREST = 5  # training sentences that come with a caption


@dataclass(frozen=True, kw_only=True)
class Recalled(Condition):
    memory: Memory
    decoding: PlusDecoding
    voters: list[str]  # the nearest sentences in the language, nearest first
    weights: Tensor  # [voters]: their votes, which sum to 1
    precedents: list[str] = field(default_factory=list)  # captions of very like pictures

    @property
    def wording(self) -> Wording:
        return self.memory.wording(self.lang)


def recall_batch(
    frames: Tensor,
    memory: Memory,
    lang: str,
    decoding: PlusDecoding,
    facts: Sequence[Mapping[str, str]] = (),
) -> list[Recalled]:
    """For frames [batch, frames, d], and perhaps each item's facts."""
    values = memory.values
    lift = values.lift(facts).to(frames.device) if values and facts else None
    projected, similarities = memory.bank.scan(frames, decoding.temperature, lift)
    confidences = memory.calibration.confidences(similarities)

    sentences = memory.sentences[lang]
    written = memory.written[lang].to(frames.device)
    count = min(decoding.voters, int(written.sum()))
    similarities = memory.bank.unbiased(similarities)
    if lift is not None:
        similarities = similarities + decoding.vote_temperature * lift
    nearest, rows = similarities.where(written, -torch.inf).topk(count)
    voters = [[sentences[row] for row in item] for item in rows.tolist()]
    weights = (nearest / decoding.vote_temperature).softmax(dim=-1).cpu()
    return [
        Recalled(
            lang=lang,
            features=projected[item],
            picture=picture,
            nearest=_nearest(memory, lang, rows[item].tolist()),
            confidence=round(confidences[item], 3),
            quotes=list(dict.fromkeys(voters[item]))[: decoding.quotes],
            memory=memory,
            decoding=decoding,
            voters=voters[item],
            weights=weights[item],
        )
        for item, picture in enumerate(pooled(frames).cpu())
    ]


def _nearest(memory: Memory, lang: str, rows: list[int]) -> list[str]:
    """The first that differ, as the corpus has them."""
    texts, values = memory.sentences[lang], memory.values
    found = (values.restored(texts[row], row) if values else texts[row] for row in rows)
    return list(dict.fromkeys(found))[:NEAREST]
