"""A project's captions, scores and comparisons, as Markdown."""

import json
from collections.abc import Iterable, Sequence

from .. import layout
from ..errors import UserError, some_of, warn
from ..params import Params
from ..reporting.caveats import caveats
from ..reporting.changes import COLUMNS, change
from ..reporting.comparison import rankings
from ..reporting.evaluation import Evaluation, column_scores, load_evaluation
from ..reporting.studies import evaluations_by_seeds
from ..reporting.table import cell, choose_columns, late_translations
from .history import evaluations_at

PAIRED = "with 95% intervals from a paired permutation test over the items"


def scores_table(params: Params, columns: Sequence[str] | None = None) -> str:
    """Models that also learnt from unlabelled pictures have a second table."""
    scores = {name: json.loads(layout.metrics(name).read_bytes()) for name in _finished(params)}
    columns = choose_columns(scores, columns)
    plain: list[list[str]] = []
    adapted: list[list[str]] = []
    for name, members in evaluations_by_seeds(params, scores).items():
        runs = [scores[member] for member in members]
        row = [_label(name, members), *(cell(runs, key) for key in columns), str(runs[0]["items"])]
        (adapted if "unlabelled" in runs[0] else plain).append(row)
    header = ["evaluation", *columns, "items"]
    parts = [_table(header, plain)] if plain else []
    parts += ["With unlabelled pictures:", _table(header, adapted)] if adapted else []
    if rows := [[text.replace("|", r"\|") for text in row] for row in column_scores(params)]:
        parts.append(_table(rows[0], rows[1:]))
    return "\n\n".join([*parts, *late_translations(params, scores), *caveats(scores)])


def leads_list(params: Params) -> str:
    """Empty where no two evaluations share their references."""
    lines = [
        f"- {ranking.references}: {verdict}"
        for ranking in rankings(params, _evaluations(params))
        for verdict in ranking.verdicts()
    ]
    return "\n".join([f"Leads, {PAIRED}:\n", *lines]) if lines else ""


def changes_table(params: Params, revision: str) -> str:
    now = {e.name: e for e in _evaluations(params) if "CIDEr" in e.metrics}
    before = evaluations_at(revision, now.values())
    rows, compared = [], []
    for name, members in evaluations_by_seeds(params, before).items():
        if cells := change([before[m] for m in members], [now[m] for m in members]):
            rows.append([_label(name, members), *cells])
            compared += members
    if not rows:
        raise UserError(
            f"{revision} has nothing to compare with. That takes an evaluation of the same name "
            "as one here, on two or more of the same items with the same references."
        )
    parts = [f"CIDEr since {revision}, {PAIRED}:", _table(["evaluation", *COLUMNS], rows)]
    if left_out := [name for name in now if name not in compared]:
        parts.append(f"{revision} has no comparable result for: {', '.join(left_out)}.")
    notes = caveats({name: before[name].metrics for name in compared})
    return "\n\n".join([*parts, *(f"At {revision}: {note}" for note in notes)])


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


def _evaluations(params: Params) -> list[Evaluation]:
    """The metrics may have been pulled alone, and then the table of scores still prints."""
    names = _finished(params)
    if absent := [name for name in names if not layout.exhibit("scores", name).exists()]:
        warn(f"Not compared until `dvc pull` or `multicap repro`: {some_of(absent)}.")
    return [load_evaluation(params, name) for name in names if name not in absent]


def _label(name: str, seeds: Sequence[str]) -> str:
    return name if len(seeds) == 1 else f"{name} (seeds: {len(seeds)})"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
