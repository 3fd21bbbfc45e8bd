"""From features to captions in three steps. Both `predict` and `caption` come through here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

import numpy as np
import torch
from tqdm import tqdm

from ..encoding.features import like_batches
from ..errors import UserError
from ..hardware import Hardware
from ..methods import reranker
from ..methods.interface import Candidate, Condition, Known, Precedents
from ..models.model import Model
from .alternatives import different
from .doubt import doubtful_words
from .generate import Generated, Generator
from .request import Request, Rules

BATCH = 64
MANY_BEAMS = 8  # above this, a quarter of the items fill a batch
BEAMS_PER_ALTERNATIVE = 8


@dataclass(frozen=True)
class Prediction:
    candidates: list[Candidate]  # best first; none if the request cannot be met
    concepts: list[str]
    nearest: list[str]
    confidence: float | None
    certainty: float | None = None
    doubtful_words: list[str] = field(default_factory=list)
    alternatives: list[str] = field(default_factory=list)
    fault: str | None = None  # why there is no candidate

    @property
    def caption(self) -> str:
        return self.candidates[0].caption


class Steps:
    """A model that is set up on its hardware, once, for any number of calls."""

    def __init__(self, model: Model, hardware: Hardware, widen: bool = True) -> None:
        """`widen` lets the search take more beams for an item that has no whole caption."""
        if model.method.float32_only:
            hardware = replace(hardware, dtype=torch.float32)
        self._device, self._decoding = hardware.device, model.decoding
        self._vocabulary = model.vocabulary
        self._method = model.method.to(hardware.device)
        self._search = model.decoding.but({"beam_size": model.method.beam_size(model.decoding)})
        self._generator = Generator(model, hardware, widen)
        self._rerankers = {name: reranker(name, model.project) for name in model.decoding.rerank}

    @torch.inference_mode()
    def predict(
        self,
        items: Sequence[np.ndarray],
        lang: str,
        requests: Sequence[Request] | None = None,
        precedents: Precedents | None = None,
    ) -> list[Prediction]:
        """Caption each of `items`, a [frames, d] array, as its request asks."""
        requests = requests or [Request()] * len(items)
        rules, predictions = {}, {}
        for index, request in enumerate(requests):
            try:
                rules[index] = Rules(request, self._vocabulary, lang, self._generator.rarest[lang])
            except UserError as error:
                predictions[index] = Prediction([], [], [], None, fault=str(error))
        possible = list(rules)
        size = BATCH // 4 if self._search.beam_size > MANY_BEAMS else BATCH
        batches = like_batches([items[index] for index in possible], size)
        for places in tqdm(batches, "predict", unit="batch", delay=2, disable=len(items) <= BATCH):
            batch = [possible[place] for place in places]
            known = Known([requests[index].facts for index in batch], precedents)
            shown = [items[index] for index in batch]
            conditions = self.condition(shown, lang, known)
            if (leader := self._method.leader(self._decoding)) not in (None, lang):
                conditions = self._led(conditions, self.predict(shown, str(leader)), str(leader))
            found = self._caption(conditions, [rules[index] for index in batch])
            predictions.update(zip(batch, found, strict=True))
        return [predictions[index] for index in range(len(items))]

    def condition(
        self, items: Sequence[np.ndarray], lang: str, known: Known | None = None
    ) -> list[Condition]:
        """Step 1: what the decoder is shown. The items have equally many frames."""
        frames = torch.from_numpy(np.stack(items)).to(self._device, torch.float32)
        if known and (known.precedents or any(known.facts)):
            return self._method.condition_knowing(known, frames, lang, self._decoding)
        return self._method.condition(frames, lang, self._decoding)

    def generate(
        self, conditions: Sequence[Condition], rules: Sequence[Rules] = (), beams: int = 0
    ) -> list[Generated]:
        """Step 2: beam search writes the candidates, by default with the method's own `beams`."""
        search = self._search.but({"beam_size": beams}) if beams else self._search
        constraints = [own.constraints() for own in rules] or [None] * len(conditions)
        generated = self._generator(conditions, search, constraints)
        return [self._with_quotes(*row) for row in zip_longest(generated, conditions, rules)]

    def choose(
        self,
        candidates: Sequence[Candidate],
        condition: Condition,
        fill: Callable[[str], str] = str,
    ) -> list[Candidate]:
        """Step 3: the candidates with their scores, best first. A tie goes to the earlier.

        The method scores templates, as its training text is. Then `fill` makes them captions.
        """
        scored = []
        for template in self._method.score(candidates, condition, self._decoding):
            candidate = replace(template, caption=fill(template.caption))
            added = {
                name: self._decoding.rerank[name] * float(score(candidate, condition))
                for name, score in self._rerankers.items()
            }
            scored.append(replace(candidate, scores=candidate.scores | added))
        return sorted(scored, key=lambda candidate: (not candidate.sound, -candidate.score))

    def _with_quotes(
        self, generated: Generated, condition: Condition, rules: Rules | None
    ) -> Generated:
        """The search did not find a quote, so it counts as no likelier than the last beam.

        It is a whole sentence however short, so `min_length`, which keeps out fragments, spares it.
        """
        written = {candidate.caption for candidate in generated.candidates}
        quotes = [q for q in self._method.quotes(condition, self._decoding) if q not in written]
        if not written or not quotes:
            return generated
        most = self._decoding.limit(condition.lang)
        added = [
            Candidate(quote, generated.candidates[-1].likelihood)
            for quote in quotes  # a corrected caption may have pieces that the vocabulary lacks
            if len(self._vocabulary.spell(quote, condition.lang)[1]) <= most
            and (rules is None or rules.accepts(quote))
        ]
        return replace(generated, candidates=generated.candidates + added)

    @staticmethod
    def _led(conditions: list[Condition], leads: list[Prediction], leader: str) -> list[Condition]:
        return [
            replace(condition, lead=(leader, lead.caption)) if lead.candidates else condition
            for condition, lead in zip(conditions, leads, strict=True)
        ]

    def _caption(self, conditions: Sequence[Condition], rules: Sequence[Rules]) -> list[Prediction]:
        generated = self.generate(conditions, rules)
        # Alternatives need more beams than a caption may, and must not change which one that is.
        beams = BEAMS_PER_ALTERNATIVE * max(own.request.alternatives for own in rules)
        wider = self.generate(conditions, rules, beams) if beams > self._search.beam_size else None
        predictions = []
        for row, (condition, own) in enumerate(zip(conditions, rules, strict=True)):
            clues = generated[row].concepts, condition.nearest, condition.confidence
            if not generated[row].candidates:
                fault = f"the model can write no whole caption {own.request}"
                predictions.append(Prediction([], *clues, fault=fault))
                continue
            ranked = others = self.choose(generated[row].candidates, condition, own.caption)
            if wider and wider[row].candidates:
                others = self.choose(wider[row].candidates, condition, own.caption)
            best, lang = ranked[0].caption, condition.lang
            sound = [candidate.caption for candidate in others if candidate.sound]
            witnesses = self._method.witnesses(ranked, condition)
            predictions.append(
                Prediction(
                    ranked,
                    *clues,
                    round(self._method.certainty(ranked, condition), 3),
                    doubtful_words(best, witnesses, own.given, lang),
                    different(best, sound, own.request.alternatives, lang),
                )
            )
        return predictions
