"""pycocoevalcap's metrics, times 100 as papers print them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from statistics import fmean

import numpy as np
from pycocoevalcap.bleu.bleu_scorer import BleuScorer
from pycocoevalcap.rouge.rouge import Rouge
from tqdm import tqdm

from ..errors import UserError, some_of, warn
from ..languages import primary
from ..reading.rows import ItemId
from .cider import cider_scores
from .meteor import meteor_score
from .spice import spice_score
from .words import has_java, to_words, tokenizer_name

Words = dict[ItemId, list[str]]
Metrics = dict[str, float | int | str]


def score(
    predictions: Mapping[ItemId, str],
    references: Mapping[ItemId, Sequence[str]],
    lang: str,
    meteor: bool = True,
    spice: bool = False,
) -> Metrics:
    """`references` has an entry for each prediction."""
    return score_items(predictions, references, lang, meteor, spice)[0]


def score_items(
    predictions: Mapping[ItemId, str],
    references: Mapping[ItemId, Sequence[str]],
    lang: str,
    meteor: bool,
    spice: bool,
) -> tuple[Metrics, dict[ItemId, float]]:
    """As `score`, and each item's own CIDEr."""
    truth, guesses = _tokenize(predictions, references, lang)
    values, ciders = _bleu(truth, guesses), {}
    if primary(lang) == "en":  # METEOR's stems, synonyms and paraphrases are English
        if not has_java():
            warn(
                "Java is missing, so there is no METEOR, and a regular expression stands in for "
                "the PTB tokenizer: scores may differ slightly from published ones."
            )
        elif meteor:
            values["METEOR"] = meteor_score(_pairs("METEOR", truth, guesses))
    pairs = _pairs("ROUGE-L", truth, guesses)
    values["ROUGE_L"] = fmean(Rouge().calc_score([guess], texts) for texts, guess in pairs)
    if len(guesses) > 1:
        per_item = cider_scores([*truth.values()], [guess for (guess,) in guesses.values()])
        values["CIDEr"] = per_item.mean()
        values["CIDEr_low"], values["CIDEr_high"] = bootstrap_interval(per_item)
        ciders = dict(zip(truth, (100 * per_item).round(2).tolist(), strict=True))
    else:
        warn("There is no CIDEr for one item: it weighs words by how rare they are across items.")
    if spice and primary(lang) == "en":
        values["SPICE"] = spice_score(truth, guesses)
    elif spice:
        warn(f"There is no SPICE for {lang}: its parser reads English only.")
    values["distinct"] = len({words for (words,) in guesses.values()}) / len(guesses)
    metrics: Metrics = {name: round(100 * float(value), 2) for name, value in values.items()}
    return metrics | {"items": len(guesses), "tokenizer": tokenizer_name(lang)}, ciders


def bootstrap_interval(scores: np.ndarray) -> tuple[float, float]:
    """The 95% percentile interval of the mean, from 2,000 seeded resamples of the items."""
    random, ordered = np.random.default_rng(0), np.sort(scores)  # the same in any order
    means = [random.choice(ordered, len(ordered)).mean() for _ in range(2_000)]
    low, high = np.percentile(means, [2.5, 97.5])
    return low, high


def _tokenize(
    predictions: Mapping[ItemId, str], references: Mapping[ItemId, Sequence[str]], lang: str
) -> tuple[Words, Words]:
    sentences = [text for item in predictions for text in references[item]]
    words = iter(to_words([*sentences, *predictions.values()], lang))
    truth = {item: [*filter(None, islice(words, len(references[item])))] for item in predictions}
    if wordless := [item for item, texts in truth.items() if not texts]:
        raise UserError(f"The references of these items hold no words: {some_of(wordless)}.")
    return truth, {item: [next(words)] for item in predictions}


def _pairs(metric: str, truth: Words, guesses: Words) -> Iterator[tuple[list[str], str]]:
    """Each item's references and caption, behind a progress bar."""
    for item in tqdm(guesses, metric, unit=" items", delay=1, leave=False):
        yield truth[item], guesses[item][0]


def _bleu(truth: Words, guesses: Words) -> dict[str, float]:
    """With the brevity penalty, as is usual, and without, as the Flickr8k-CN paper gives first."""
    scorer = BleuScorer(n=4)
    for texts, guess in _pairs("BLEU", truth, guesses):
        scorer += (guess, texts)
        scorer.crefs.clear()  # it would keep every reference's n-grams, and never use them again
    values = list(enumerate(scorer.compute_score(option="closest")[0], 1))
    penalty = math.exp(min(0, 1 - scorer.reflen() / max(scorer.testlen(), 1)))
    return {f"Bleu_{n}": value for n, value in values} | {
        f"Bleu_{n}_no_bp": value / penalty if penalty else 0.0 for n, value in values
    }
