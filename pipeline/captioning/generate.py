"""From conditions to candidate captions, by plain beam search or under constraints."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from ..decoding.beam import Beams, beam_search
from ..decoding.constrained import Search, constrained_search
from ..decoding.constraints import Constraints
from ..hardware import batch_scale
from ..languages import tidy
from ..methods.interface import Candidate, Condition
from ..models.model import Model
from ..models.prompts import nearest_concepts

# Each attempt at a whole caption under constraints: its least number of beams, and its `floor`.
ATTEMPTS = ((12, 0.01), (96, 0.005), (384, 1e-4))
MOST_BEAMS = 384  # of a batch on a CPU


@dataclass(frozen=True)
class Generated:
    candidates: list[Candidate]  # likeliest first, with slots for facts; none if none is possible
    concepts: list[str]  # the prompts, nearest first


class Generator:
    """It decodes in float32: in bfloat16, a caption would depend on the shape of its batch."""

    def __init__(self, model: Model, device: torch.device, widen: bool = True) -> None:
        self._attempts = ATTEMPTS if widen else ATTEMPTS[:1]
        self._model, self._decoder = model, model.decoder.to(device)
        self._concepts = model.concept_features.to(device, torch.float32)
        languages = model.vocabulary.languages
        self._ids = {lang: torch.tensor(ids, device=device) for lang, ids in languages.items()}
        self.rarest = {  # by language: the position of its least likely token
            lang: 1 + int(self._decoder.output_layer(ids)[1][1:].argmin())
            for lang, ids in self._ids.items()
        }

    def __call__(
        self, conditions: Sequence[Condition], beams: int, constraints: Sequence[Constraints | None]
    ) -> list[Generated]:
        """The conditions are of one language and one shape."""
        model, lang = self._model, conditions[0].lang
        decoding = model.decoding.but({"beam_size": beams})
        features = torch.stack([condition.features for condition in conditions])
        prompts = nearest_concepts(features, self._concepts, model.prompts)

        def start(rows: list[int]) -> Beams:
            shown = features[rows], self._concepts[prompts[rows]]
            state = self._decoder.start(*shown, model.languages.index(lang))
            return Beams(self._decoder, state, len(rows), self._ids[lang])

        found: dict[int, list[Candidate]] = {}
        if free := [row for row, own in enumerate(constraints) if own is None]:
            written = beam_search(start(free), decoding, decoding.limit(lang))
            for row, ends in zip(free, written, strict=True):
                found[row] = [Candidate(model.vocabulary.decode(ids, lang), s) for s, ids in ends]

        # A free item whose beams all ran into the token limit is searched again, more widely.
        left = {r: own or Constraints() for r, own in enumerate(constraints) if not found.get(r)}
        pieces = list(model.vocabulary.positions[lang])
        for width, floor in self._attempts:
            size = max(width, beams)
            searches = {row: Search(own, decoding, lang, size, floor) for row, own in left.items()}
            step = max(MOST_BEAMS * batch_scale(features.device) // size, 1)
            for rows in ([*left][first : first + step] for first in range(0, len(left), step)):
                constrained_search(start(rows), [searches[row] for row in rows], pieces)
            for row, search in searches.items():
                found[row] = [Candidate(tidy(e.draft, lang), e.score) for e in search.best()]
            left = {row: own for row, own in left.items() if not searches[row].totals}
        return [
            Generated(found[row], [model.concepts[concept] for concept in own])
            for row, own in enumerate(prompts.tolist())
        ]
