"""A model measures itself on pairs that it holds out, and sets its vote by them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from statistics import fmean

from ..captioning.steps import Ranked, Steps
from ..encoding.pairs import Pairs
from ..hardware import detect_hardware
from ..methods.interface import Known, Precedents
from ..models.model import Model
from ..sampling import smallest_hashes
from ..text.claims import ClaimReader
from ..text.connectors import connectors_of, tokens
from .known import known_pairs, pooled_pictures

FEWEST, MOST = 20, 200  # products that are held out
SURE = 0.9


def measured(model: Model, pairs: Pairs) -> Model:
    """With the constants that suit `pairs`, which it has yet to learn, and with a verdict."""
    lang, items = next(iter(pairs.captions.items()))
    # A product's photographs share its caption, and stay on one side.
    rows = {texts[0]: row for row, texts in enumerate(items) if texts}
    chosen = set(smallest_hashes(rows, min(len(rows) // 4, MOST)))
    if len(chosen) < FEWEST:
        return model
    held = sorted(rows[product] for product in chosen)

    def part(keep: Callable[[int], bool]) -> Mapping[str, Precedents]:
        captions = [texts if texts and keep(row) else [] for row, texts in enumerate(items)]
        return known_pairs(replace(pairs, captions={lang: captions}), model.vocabulary).pairs

    others = part(lambda row: items[row][0] not in chosen)
    facts = [model.vocabulary.facts.stated(text) for row in held for text in items[row]]
    known = Known(pairs=others, held_out=part(set(held).__contains__), facts=facts)
    trial = model.learn(known)
    decoding = model.decoding.but(trial.method.tuning(known, model.decoding))
    steps = Steps(replace(trial, decoding=decoding), detect_hardware())
    found = steps.predict(list(pooled_pictures(pairs)[held, None].numpy()), lang)

    reader = ClaimReader(lang, connectors_of((tokens(text, lang) for text in rows), lang))
    results = []
    for result, row in zip(found, held, strict=True):
        if isinstance(result, Ranked) and (said := set(reader.read(result.caption).words)):
            confirmed = said.intersection(x for text in items[row] for x in reader.read(text).words)
            results.append((result.certainty or 0, len(confirmed) / len(said)))
    return replace(model, decoding=decoding, verdict=_verdict(results)) if results else model


def _verdict(results: list[tuple[float, float]]) -> str:
    """From each caption's certainty, and the share of its words that its picture's own text has."""
    sure = [confirmed for certainty, confirmed in results if certainty >= SURE]
    return (
        f"The model captioned {len(results)} old pictures that it was kept from. Their own text "
        f"confirms {fmean(share for _, share in results):.0%} of the captions' words; some others "
        f"are true but unsaid there. {len(sure)} captions reach a certainty of {SURE}"
    ) + (f", and of their words it confirms {fmean(sure):.0%}." if sure else ".")
