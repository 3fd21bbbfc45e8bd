"""From conditions to candidate captions, by the fastest form of the decoder on this hardware."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..decoding.beam import beam_search
from ..decoding.packed import SteadyLinear, can_pack, packed_decoder
from ..hardware import Hardware
from ..methods.interface import Candidate, Condition
from ..models.decoder import Decoder
from ..models.model import Model
from ..models.prompts import nearest_concepts
from ..settings import Decoding


@dataclass(frozen=True)
class Generated:
    candidates: list[Candidate]  # likeliest first
    concepts: list[str]  # the prompts, nearest first


class Generator:
    """For the decoder's weights as they are now."""

    def __init__(self, model: Model, hardware: Hardware) -> None:
        self._model, self._decoder = model, model.decoder.to(hardware.device)
        self._concepts = model.concept_features.to(hardware.device, torch.float32)
        self._ids = {
            lang: torch.tensor(ids, device=hardware.device)
            for lang, ids in model.vocabulary.languages.items()
        }
        self._output_layers: dict[str, Callable[[Tensor], Tensor]] = {}
        if isinstance(model.decoder, Decoder) and can_pack(hardware):
            self._decoder = packed_decoder(model.decoder, hardware.dtype)
            for lang, ids in self._ids.items():
                weight, bias = model.decoder.output_layer(ids)
                self._output_layers[lang] = SteadyLinear(weight, bias, hardware.dtype)

    def __call__(self, conditions: Sequence[Condition], decoding: Decoding) -> list[Generated]:
        """The conditions are of one language and one shape."""
        model, lang = self._model, conditions[0].lang
        features = torch.stack([condition.features for condition in conditions])
        prompts = nearest_concepts(features, self._concepts, model.prompts)
        state = self._decoder.start(features, self._concepts[prompts], model.languages.index(lang))
        search = self._ids[lang], decoding, decoding.limit(lang), self._output_layers.get(lang)
        found = beam_search(self._decoder, state, len(features), *search)
        return [
            Generated(
                [Candidate(model.vocabulary.decode(ids, lang), score) for score, ids in beams],
                [model.concepts[row] for row in rows],
            )
            for beams, rows in zip(found, prompts.tolist(), strict=True)
        ]
