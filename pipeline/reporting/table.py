"""The table of scores, which `multicap results` prints and the report shows."""

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

from .. import layout
from ..errors import UserError
from ..params import Params
from .studies import Groups

METRICS = ("Bleu_1", "Bleu_4", "METEOR", "ROUGE_L", "CIDEr")
INTERVAL = "95% interval"  # of CIDEr, by the bootstrap; for several seeds, the mean of their bounds

Scores = Mapping[str, dict[str, Any]]  # each evaluation's metrics


def score_rows(
    scores: Scores, groups: Groups, columns: Sequence[str] | None = None, first: Sequence[str] = ()
) -> list[list[str]]:
    """The header, then the rows, with the columns `first` at the left.

    Each of `groups`, the seeds of one evaluation, has one row: mean ± standard deviation.
    """
    known = {key: value for metrics in scores.values() for key, value in metrics.items()}
    keys = [key for key, value in known.items() if isinstance(value, float)]
    if unknown := [key for key in columns or () if key not in keys]:
        raise UserError(f"No evaluation has {', '.join(unknown)}; use: {', '.join(keys)}.")
    columns = columns or [*METRICS, INTERVAL, *(["SPICE"] if "SPICE" in keys else [])]
    columns = [*first, *(key for key in columns if key not in first)]

    rows = [["evaluation", *columns, "items"]]
    for name, members in groups.items():
        runs = [scores[member] for member in members]
        label = name if len(runs) == 1 else f"{name} (seeds: {len(runs)})"
        rows.append([label, *(_cell(runs, key) for key in columns), str(runs[0]["items"])])
    return rows


def _cell(runs: Sequence[dict[str, Any]], key: str) -> str:
    if key == INTERVAL:
        if not all("CIDEr_low" in metrics for metrics in runs):
            return ""
        low, high = (fmean(run[f"CIDEr_{end}"] for run in runs) for end in ("low", "high"))
        return f"{low:.1f} to {high:.1f}"
    if not all(key in metrics for metrics in runs):
        return ""
    values = [metrics[key] for metrics in runs]
    return f"{fmean(values):.1f}" + (f" ± {stdev(values):.1f}" if len(values) > 1 else "")


def late_translations(params: Params, scores: Scores) -> list[str]:
    by_output = {entry.output: entry for entry in params.translations.values()}
    return [
        f"{name}: written in {entry.source}, and translated by {entry.name or entry.folder}."
        for name in scores
        if (entry := by_output.get(layout.predictions(name).as_posix()))
    ]
