"""A project's captions and scores, as Markdown."""

import json
from collections.abc import Sequence

from .. import layout
from ..errors import UserError
from ..params import Params
from ..reporting.studies import evaluations_by_seeds
from ..reporting.table import late_translations, score_rows


def scores_table(params: Params, columns: Sequence[str] | None = None) -> str:
    scores = {name: json.loads(layout.metrics(name).read_bytes()) for name in _finished(params)}
    rows = score_rows(scores, evaluations_by_seeds(params, scores), columns)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    table = "\n".join(_table_row(row, widths) for row in rows)
    return "\n\n".join([table, *late_translations(params, scores)])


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
