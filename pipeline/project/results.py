"""`multicap results`: a project's captions, scores and comparisons, as paragraphs of Markdown."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from .. import layout
from ..errors import UserError, some_of, warn
from ..params import Params
from ..reporting.caveats import caveats
from ..reporting.comparison import rankings
from ..reporting.evaluation import INTERVAL, Evaluation, column_scores, load_evaluation, rows_of

METRICS = ("Bleu_1", "Bleu_4", "METEOR", "ROUGE_L", "CIDEr", INTERVAL)
PAIRED = "with 95% intervals from a paired permutation test over the items"


def finished(params: Params) -> list[Evaluation]:
    """The metrics may have been pulled alone, and then the table of scores still prints."""
    found = []
    for name, entry in params.evaluations.items():
        if layout.metrics(name).exists():
            metrics = json.loads(layout.metrics(name).read_bytes())
            whole = layout.exhibit("scores", name).exists()
            evaluation = load_evaluation(params, name) if whole else Evaluation(name, entry, {}, {})
            found.append(replace(evaluation, metrics=metrics))
    if not found:
        raise UserError("There are no results. They need `evaluations` and `multicap repro`.")
    if absent := [evaluation.name for evaluation in found if not evaluation.items]:
        warn(f"Not compared until `dvc pull` or `multicap repro`: {some_of(absent)}.")
    return found


def captions(evaluations: list[Evaluation], count: int) -> str:
    """The first `count` items of each data set, with every evaluation's caption."""
    by_item: dict[object, list[str]] = {}
    for evaluation in evaluations:
        for item, own in list(evaluation.items.items())[:count]:
            lines = by_item.setdefault((evaluation.entry.dataset, item), [str(item)])
            lines.append(f"  {evaluation.name}  {own['caption']}")
    return "\n".join(line for lines in by_item.values() for line in lines)


def scores(params: Params, evaluations: list[Evaluation], keys: Sequence[str]) -> Iterator[str]:
    """Models that also learnt from unlabelled pictures have a second table."""
    known = {key: x for e in evaluations for key, x in e.metrics.items() if isinstance(x, float)}
    if unknown := [key for key in keys if key not in known]:
        raise UserError(f"No evaluation has {', '.join(unknown)}; use: {', '.join(known)}.")
    keys, rows = keys or [*METRICS, *known.keys() & {"SPICE"}], rows_of(params, evaluations)
    for apart, title in ((False, ""), (True, "With unlabelled pictures:\n\n")):
        if own := [row for row in rows if row.unlabelled == apart]:
            cells = [[x.label, *map(x.cell, keys), str(x.metrics[0]["items"])] for x in own]
            yield title + table([["evaluation", *keys, "items"], *cells])
    if cells := column_scores(evaluations):
        yield table(cells)
    yield from caveats(params, evaluations)
    ranked = rankings(params, [evaluation for evaluation in evaluations if evaluation.items])
    if leads := [f"- {x.references}: {verdict}" for x in ranked for verdict in x.verdicts()]:
        yield "\n".join([f"Leads, {PAIRED}:\n", *leads])


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is its header."""
    lines = [[cell.replace("|", r"\|") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
