"""From conditions to candidate captions, by plain beam search or under constraints."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

import torch

from ..decoding.beam import WHOLE, beam_search
from ..decoding.constrained import HOPELESS, Ending, Search, constrained_search
from ..decoding.constraints import Constraints
from ..languages import tidy
from ..methods.interface import Candidate, Condition
from ..models.kinds import AnyState
from ..models.model import Model
from ..models.prompts import nearest_concepts
from ..settings import LONGEST, Decoding

# Each attempt at a whole caption under constraints: its least number of beams, and its `floor`.
ATTEMPTS = ((12, 0.01), (96, 0.005), (384, 1e-4))
MOST_BEAMS = 384  # of a batch
BARELY_WHOLE = 0.01  # the least `closing` of a caption that is given for a limit on its length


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

        def start(rows: list[int]) -> AnyState:
            shown = features[rows], self._concepts[prompts[rows]]
            return self._decoder.start(*shown, model.languages.index(lang))

        found: dict[int, list[Candidate]] = {}
        if free := [row for row, own in enumerate(constraints) if own is None]:
            search = self._ids[lang], decoding, decoding.limit(lang)
            written = beam_search(self._decoder, start(free), len(free), *search)
            for row, ends in zip(free, written, strict=True):
                found[row] = [Candidate(model.vocabulary.decode(ids, lang), s) for s, ids in ends]
        # A free item whose beams all ran into the token limit is searched again, more widely.
        left = {r: own or Constraints() for r, own in enumerate(constraints) if not found.get(r)}
        found |= self._constrained(start, left, lang, decoding)
        return [
            Generated(found[row], [model.concepts[concept] for concept in own])
            for row, own in enumerate(prompts.tolist())
        ]

    def _constrained(
        self,
        start: Callable[[list[int]], AnyState],
        constraints: dict[int, Constraints],
        lang: str,
        decoding: Decoding,
    ) -> dict[int, list[Candidate]]:
        """By row. The search widens for the items that have no whole caption yet."""
        pieces = list(self._model.vocabulary.positions[lang])
        searches: dict[int, Search] = {}
        left = list(constraints)
        for width, floor in self._attempts:
            size = max(width, decoding.beam_size)
            step = max(MOST_BEAMS // size, 1)
            for rows in (left[first : first + step] for first in range(0, len(left), step)):
                searches |= {row: _search(constraints[row], decoding, lang, floor) for row in rows}
                batch, ids = [searches[row] for row in rows], self._ids[lang]
                penalty = decoding.length_penalty
                constrained_search(self._decoder, start(rows), batch, ids, pieces, size, penalty)
            left = [row for row in left if not searches[row].totals]
        return {
            row: [Candidate(tidy(e.draft, lang), e.score) for e in _best(search, decoding)]
            for row, search in searches.items()
        }


def _search(constraints: Constraints, decoding: Decoding, lang: str, floor: float) -> Search:
    """A limit in characters goes before the model's own limits in tokens."""
    if constraints.limits_length:  # with any token allowed, some nonsense has every length
        floor = max(floor, BARELY_WHOLE)
    least = 1 if constraints.limits_length else decoding.min_length
    most = decoding.limit(lang) * (2 if constraints.min_chars else 1)
    owed = sum(len(need.phrases[0].tokens) for need in constraints.needs)
    return Search(constraints, least, min(most + owed, LONGEST), floor)


def _best(search: Search, decoding: Decoding) -> list[Ending]:
    """The likeliest of the whole captions or, where there is none, the most nearly whole one."""
    accepts = search.constraints.accepts
    if search.totals:
        # A mean would favour long captions, over which the cost of a need is spread.
        near = (e for e in search.endings if e.total >= max(search.totals) - HOPELESS)
        whole = sorted((e for e in near if e.closing >= WHOLE), reverse=True)
        return list(islice((e for e in whole if accepts(e.draft)), decoding.beam_size))
    least = BARELY_WHOLE if search.constraints.limits_length else 0.0
    nearly = sorted(search.endings, key=lambda ending: -ending.closing)
    return list(islice((e for e in nearly if e.closing >= least and accepts(e.draft)), 1))
