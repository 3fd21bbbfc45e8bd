"""pycocoevalcap's metrics, times 100 as papers print them."""

import math
from collections.abc import Iterable
from statistics import fmean

from pycocoevalcap.bleu.bleu_scorer import BleuScorer
from pycocoevalcap.rouge.rouge import Rouge
from tqdm import tqdm

from ..errors import warn
from ..languages import primary
from ..reading.rows import ItemId
from .cider import cider_scores
from .intervals import score_interval
from .meteor import meteor_score
from .spice import spice_score
from .words import Predictions, References, has_java, tokenize, tokenizer_name

Metrics = dict[str, float | int | str]


def score(predictions: Predictions, references: References, lang: str, **wanted: bool) -> Metrics:
    return score_items(predictions, references, lang, **wanted)[0]


def score_items(
    predictions: Predictions,
    references: References,
    lang: str,
    meteor: bool = True,
    spice: bool = False,
) -> tuple[Metrics, dict[ItemId, float]]:
    """With each item's own CIDEr."""
    truth, guesses = tokenize(predictions, references, lang)

    def pairs(metric: str) -> Iterable[tuple[list[str], str]]:
        both = zip(truth, guesses, strict=True)
        return tqdm(both, metric, len(truth), unit=" items", delay=1, leave=False)

    values, ciders = _bleu(pairs("BLEU")), {}
    english = primary(lang) == "en"  # as METEOR's stems and synonyms are, and SPICE's parser
    if english and not has_java():
        warn(
            "Java is missing, so there is no METEOR, and a regular expression stands in for "
            "the PTB tokenizer: scores may differ slightly from published ones."
        )
    elif english and meteor:
        values["METEOR"] = meteor_score(pairs("METEOR"))
    values["ROUGE_L"] = fmean(Rouge().calc_score([guess], x) for x, guess in pairs("ROUGE-L"))
    if len(guesses) > 1:
        per_item = cider_scores(truth, guesses)
        values["CIDEr"] = per_item.mean()
        values["CIDEr_low"], values["CIDEr_high"] = score_interval(per_item)
        ciders = dict(zip(predictions, (100 * per_item).round(2).tolist(), strict=True))
    else:
        warn("There is no CIDEr for one item: it weighs words by how rare they are across items.")
    if spice and english:
        values["SPICE"] = spice_score(truth, guesses)
    elif spice:
        warn(f"There is no SPICE for {lang}: its parser reads English only.")
    values["distinct"] = len(set(guesses)) / len(guesses)
    metrics: Metrics = {name: round(100 * float(value), 2) for name, value in values.items()}
    return metrics | {"items": len(guesses), "tokenizer": tokenizer_name(lang)}, ciders


def _bleu(pairs: Iterable[tuple[list[str], str]]) -> dict[str, float]:
    """With the brevity penalty, as is usual, and without, as the Flickr8k-CN paper gives first."""
    scorer = BleuScorer(n=4)
    for texts, guess in pairs:
        scorer += (guess, texts)
        scorer.crefs.clear()  # it would keep every reference's n-grams, and never use them again
    values = list(enumerate(scorer.compute_score(option="closest")[0], 1))
    penalty = math.exp(min(0, 1 - scorer.reflen() / max(scorer.testlen(), 1)))
    return {f"Bleu_{n}": value for n, value in values} | {
        f"Bleu_{n}_no_bp": value / penalty if penalty else 0.0 for n, value in values
    }
