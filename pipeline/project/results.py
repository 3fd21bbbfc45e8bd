"""A project's captions and scores, as Markdown."""

import json
import re
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Any

from .. import layout
from ..errors import UserError
from ..params import Params

METRICS = ("Bleu_1", "Bleu_4", "METEOR", "ROUGE_L", "CIDEr")
INTERVAL = "95% interval"  # of CIDEr, by the bootstrap; for several seeds, the mean of their bounds


def scores_table(params: Params, columns: Sequence[str] | None = None) -> str:
    """Evaluations whose names differ only in `-seed<n>` share a row: mean ± standard deviation."""
    runs: dict[str, list[dict[str, Any]]] = {}
    for name in (finished := _finished(params)):
        metrics = json.loads(layout.metrics(name).read_bytes())
        runs.setdefault(re.sub(r"-seed\d+(?=-|$)", "", name), []).append(metrics)
    known = {k: v for own in runs.values() for metrics in own for k, v in metrics.items()}
    scores = [key for key, value in known.items() if isinstance(value, float)]
    if unknown := [key for key in columns or () if key not in scores]:
        raise UserError(f"No evaluation has {', '.join(unknown)}; use: {', '.join(scores)}.")
    columns = columns or [*METRICS, INTERVAL, *(["SPICE"] if "SPICE" in scores else [])]

    rows = [["evaluation", *columns, "items"]]
    for name, own in runs.items():
        label = name if name in finished and len(own) == 1 else f"{name} (seeds: {len(own)})"
        rows.append([label, *(_cell(own, key) for key in columns), str(own[0]["items"])])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    table = "\n".join(_table_row(row, widths) for row in rows)
    return "\n\n".join([table, *_late_translations(params, finished)])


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


def _late_translations(params: Params, names: Sequence[str]) -> list[str]:
    by_output = {entry.output: entry for entry in params.translations.values()}
    return [
        f"{name}: written in {entry.source}, and translated by {entry.name or entry.folder}."
        for name in names
        if (entry := by_output.get(layout.predictions(name).as_posix()))
    ]


def captions_list(params: Params, count: int) -> str:
    """The first `count` items of each data set, with every evaluation's caption."""
    by_item: dict[tuple[str, str], list[str]] = {}
    for name in _finished(params):
        for result in json.loads(layout.predictions(name).read_bytes())[:count]:
            item = params.evaluations[name].dataset, result["image_id"]
            by_item.setdefault(item, []).append(f"  {name}  {result['caption']}")
    return "\n".join("\n".join([str(item), *lines]) for (_, item), lines in by_item.items())


def _finished(params: Params) -> list[str]:
    names = [name for name in params.evaluations if layout.metrics(name).exists()]
    if not names:
        raise UserError("There are no results. They need `evaluations` and `multicap repro`.")
    return names


def _table_row(cells: Sequence[str], widths: Sequence[int]) -> str:
    return "| " + " | ".join(map(str.ljust, cells, widths)) + " |"
