"""The table of scores, which `multicap results` prints and the report shows."""

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

from .. import layout
from ..entries import TranslationParams
from ..errors import UserError
from ..params import Params

METRICS = ("Bleu_1", "Bleu_4", "METEOR", "ROUGE_L", "CIDEr")
INTERVAL = "95% interval"  # of CIDEr; for several seeds, the mean of their bounds

Scores = Mapping[str, dict[str, Any]]  # each evaluation's metrics


def choose_columns(scores: Scores, wanted: Sequence[str] | None = None) -> Sequence[str]:
    known = {key: value for metrics in scores.values() for key, value in metrics.items()}
    keys = [key for key, value in known.items() if isinstance(value, float)]
    if unknown := [key for key in wanted or () if key not in keys]:
        raise UserError(f"No evaluation has {', '.join(unknown)}; use: {', '.join(keys)}.")
    return wanted or [*METRICS, INTERVAL, *(["SPICE"] if "SPICE" in keys else [])]


def mean(runs: Sequence[dict[str, Any]], key: str) -> float:
    return fmean(metrics[key] for metrics in runs)


def cell(runs: Sequence[dict[str, Any]], key: str) -> str:
    """From the metrics of each seed: their mean ± standard deviation."""
    if key == INTERVAL and all("CIDEr_low" in metrics for metrics in runs):
        return f"{mean(runs, 'CIDEr_low'):.1f} to {mean(runs, 'CIDEr_high'):.1f}"
    if not all(key in metrics for metrics in runs):
        return ""
    spread = f" ± {stdev(metrics[key] for metrics in runs):.1f}" if len(runs) > 1 else ""
    return f"{mean(runs, key):.1f}{spread}"


def late_translation(params: Params, evaluation: str) -> TranslationParams | None:
    output = layout.predictions(evaluation).as_posix()
    return next((entry for entry in params.translations.values() if entry.output == output), None)


def late_translations(params: Params, scores: Scores) -> list[str]:
    return [
        f"{name}: written in {entry.source}, and translated by {entry.name or entry.folder}."
        for name in scores
        if (entry := late_translation(params, name))
    ]
