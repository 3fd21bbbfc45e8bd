"""From features to candidate captions, by the fastest form of the decoder on this hardware."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..encoding.fast_layers import can_pack
from ..hardware import Hardware
from ..models.decoder import Decoder
from ..models.model import Model
from ..models.prompts import nearest_concepts
from ..settings import Decoding
from .beam import beam_search
from .packed import SteadyLinear, packed_decoder


@dataclass(frozen=True)
class Written:
    captions: list[str]  # likeliest first
    scores: list[float]  # beam search's
    concepts: list[str]


class Writer:
    """For one language, and the decoder's weights as they are now."""

    def __init__(self, model: Model, lang: str, hardware: Hardware) -> None:
        self.model, self.lang = model, lang
        self._decoder, self._output_layer = model.decoder.to(hardware.device), None
        self._ids = torch.tensor(model.vocabulary.languages[lang], device=hardware.device)
        # bfloat16 only where no product's shape follows the batch's: the projection's does.
        if model.memory:
            hardware = replace(hardware, dtype=torch.float32)
        if isinstance(model.decoder, Decoder) and can_pack(hardware):
            self._decoder = packed_decoder(model.decoder, hardware.dtype)
            self._output_layer = SteadyLinear(
                *model.decoder.output_layer(self._ids), hardware.dtype
            )

    def __call__(self, features: Tensor, decoding: Decoding) -> list[Written]:
        model, lang = self.model, self.lang
        concepts = model.concept_features.to(features)
        prompts = nearest_concepts(features, concepts, model.prompts)
        state = self._decoder.start(features, concepts[prompts], model.languages.index(lang))
        search = len(features), self._ids, decoding, decoding.limit(lang), self._output_layer
        beams = beam_search(self._decoder, state, *search)
        return [
            Written(
                [model.vocabulary.decode(tokens, lang) for _, tokens in own],
                [score for score, _ in own],
                [model.concepts[row] for row in rows],
            )
            for own, rows in zip(beams, prompts.tolist(), strict=True)
        ]
