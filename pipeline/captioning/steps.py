"""From features to captions in three steps. Both `predict` and `caption` come through here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from ..encoding.backbone import Backbone
from ..encoding.embed_text import embed_sentences
from ..encoding.features import like_batches
from ..errors import UserError
from ..hardware import Batches, Hardware
from ..methods import scorers_of
from ..methods.interface import Candidate, Condition, Known, Precedents
from ..models.model import Model
from .alternatives import different
from .generate import Generated, Generator
from .request import Request, Rules
from .result import Caption, Unmet

BATCH = 64
MANY_BEAMS = 8  # above this, a quarter of the items fill a batch
BEAMS_PER_ALTERNATIVE = 8


@dataclass(frozen=True)
class Ranked(Caption):
    candidates: list[Candidate] = field(default_factory=list)  # best first


def require(result: Ranked | Unmet, name: object) -> Ranked:
    if isinstance(result, Unmet):
        raise UserError(f"{name}: {result.error}.")
    return result


class Steps:
    """A model that is set up on its hardware, once, for any number of calls."""

    def __init__(
        self, model: Model, hardware: Hardware, backbone: Backbone | None = None, widen: bool = True
    ) -> None:
        """`widen` lets the search take more beams for an item that has no whole caption."""
        self._model, self._device = model, hardware.device
        self._backbone = cache(lambda: backbone or model.load_backbone())  # if a scorer asks
        self._generator = Generator(model, hardware.device, widen)
        self._scorers = scorers_of(model.decoding, model.project)
        size = BATCH // 4 if model.decoding.beams > MANY_BEAMS else BATCH
        self._batches = Batches(size, hardware.device)

    @torch.inference_mode()
    def predict(
        self,
        items: Sequence[np.ndarray],
        lang: str,
        requests: Sequence[Request] | None = None,
        corrections: Mapping[str, Precedents] | None = None,
    ) -> list[Ranked | Unmet]:
        """Caption each of `items`, a [frames, d] array, as its request asks."""
        model, requests = self._model, requests or [Request()] * len(items)
        rules, results = {}, dict[int, Ranked | Unmet]()
        for index, request in enumerate(requests):
            try:
                rules[index] = Rules(request, model.vocabulary, lang, self._generator.rarest[lang])
            except UserError as error:
                results[index] = Unmet(request.path, str(error))
        possible = list(rules)

        def caption(places: Sequence[int]) -> dict[int, Ranked | Unmet]:
            batch = [possible[place] for place in places]
            facts, rows = [requests[i].facts for i in batch], [requests[i].row for i in batch]
            known = Known(pairs=corrections or {}, facts=facts, rows=rows)
            conditions = self.condition([items[index] for index in batch], lang, known)
            found = self._caption(conditions, [rules[index] for index in batch])
            return dict(zip(batch, found, strict=True))

        batches = like_batches([items[index] for index in possible], self._batches.size)
        for places in tqdm(batches, "predict", unit="batch", delay=2, disable=len(items) <= BATCH):
            for found in self._batches.map(caption, places):
                results |= found
        return [results[index] for index in range(len(items))]

    def condition(self, items: Sequence[np.ndarray], lang: str, known: Known) -> list[Condition]:
        """Step 1: what the decoder is shown. The items have equally many frames."""
        model, leads = self._model, list[str | None]([None] * len(items))
        if "follow" in model.decoding.scorers and lang != model.languages[0]:
            firsts = self.predict(items, model.languages[0])
            leads = [first.caption if isinstance(first, Ranked) else None for first in firsts]
        frames = torch.from_numpy(np.stack(items)).to(self._device, torch.float32)
        found = model.method.condition(frames, lang, known, model.decoding)
        return [replace(c, lead=x, embed=self._embed) for c, x in zip(found, leads, strict=True)]

    def generate(
        self, conditions: Sequence[Condition], rules: Sequence[Rules], beams: int
    ) -> list[Generated]:
        """Step 2: beam search writes the candidates, and the method's quotes join them."""
        generated = self._generator(conditions, beams, [own.constraints() for own in rules])
        return [*map(self._with_quotes, generated, conditions, rules)]

    def choose(
        self,
        generated: Sequence[Generated],
        conditions: Sequence[Condition],
        rules: Sequence[Rules],
    ) -> list[list[Candidate]]:
        """Step 3: the candidates with their scores, best first. A tie goes to the earlier."""
        batch = [*map(self._filled, generated, conditions, rules)]
        for name, (weight, scorer) in self._scorers.items() if any(batch) else ():
            for own, scores in zip(batch, scorer(batch, conditions), strict=True):
                for candidate, score in zip(own, scores, strict=True):
                    candidate.scores[name] = weight * float(score)
        return [sorted(own, key=lambda one: (not one.sound, -one.score)) for own in batch]

    def _filled(self, drafts: Generated, condition: Condition, rules: Rules) -> list[Candidate]:
        """The drafts have slots for their facts."""
        filled = (
            Candidate(rules.caption(draft.caption), draft.likelihood, template=draft.caption)
            for draft in drafts.candidates
        )
        return [self._model.method.mark(candidate, condition) for candidate in filled]

    def _embed(self, sentences: Sequence[str]) -> Tensor:
        features = embed_sentences(self._backbone(), {str(n): s for n, s in enumerate(sentences)})
        return torch.from_numpy(features.vectors).float()

    def _with_quotes(self, generated: Generated, condition: Condition, rules: Rules) -> Generated:
        """The search did not find a quote, so it counts as no likelier than the last beam.

        It is a whole sentence however short, so `min_length`, which keeps out fragments, spares it.
        """
        written = {candidate.caption for candidate in generated.candidates}
        last = generated.candidates[-1].likelihood if written else 0.0
        spell, most = self._model.vocabulary.spell, self._model.decoding.limit(condition.lang)
        added = [
            Candidate(quote, last)
            for quote in condition.quotes  # a correction may have pieces that the vocabulary lacks
            if quote not in written
            if len(spell(quote, condition.lang)[1]) <= most and rules.accepts(quote)
        ]
        return replace(generated, candidates=generated.candidates + added)

    def _caption(
        self, conditions: Sequence[Condition], rules: Sequence[Rules]
    ) -> list[Ranked | Unmet]:
        beams = self._model.decoding.beams
        generated = self.generate(conditions, rules, beams)
        ranked = others = self.choose(generated, conditions, rules)
        # Alternatives need more beams than a caption may, and must not change which one that is.
        if (more := BEAMS_PER_ALTERNATIVE * max(own.request.alternatives for own in rules)) > beams:
            others = self.choose(self.generate(conditions, rules, more), conditions, rules)
        return [*map(self._result, conditions, rules, generated, ranked, others)]

    def _result(
        self,
        condition: Condition,
        rules: Rules,
        generated: Generated,
        ranked: list[Candidate],
        others: list[Candidate],
    ) -> Ranked | Unmet:
        request, lang = rules.request, condition.lang
        if not ranked:
            return Unmet(request.path, f"the model can write no whole caption {request}")
        best = ranked[0].caption
        sound = [other.caption for other in others or ranked if other.sound]
        judged = self._model.method.judge(ranked, condition, rules.given)
        new = [rules.caption(draft) for draft in judged.new if rules.accepts(draft)]
        alternatives = different(best, new + sound, request.alternatives, lang)
        return Ranked(
            request.path,
            lang,
            best,
            generated.concepts,
            condition.nearest,
            condition.confidence,
            round(judged.certainty, 3),
            judged.doubtful_words,
            alternatives,
            new=[caption for caption in alternatives if caption in new],
            columns=dict(judged.columns),
            keywords=list(judged.keywords),
            candidates=ranked,
        )
