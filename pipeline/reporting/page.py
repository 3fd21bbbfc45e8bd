"""The report as one HTML file, from cached files alone."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from langcodes import Language

from .. import layout, storage
from ..entries import ReportParams
from ..errors import some_of
from ..params import Params
from ..reading.rows import ItemId
from .caveats import caveats
from .charts import Chart, Point, chart
from .comparison import Ranking, Row, rankings
from .evaluation import load_evaluation
from .gallery import beside, examples
from .studies import ablations, evaluations_by_seeds, few_shot_point, models_by_seeds, switches
from .table import Scores, cell, late_translation, late_translations

RIGHT_TO_LEFT = {"Adlm", "Arab", "Hebr", "Nkoo", "Rohg", "Syrc", "Thaa"}  # scripts

Thumbnails = dict[str, dict[ItemId, str]]  # by data set


def render_report(params: Params, report: ReportParams) -> str:
    evaluations = [load_evaluation(params, name) for name in params.evaluations]
    ranked = rankings(params, evaluations)
    thumbnails = {name: _exhibit("thumbnails", name) for name in params.thumbnails}
    page = _templates().get_template("report.html")
    return page.render(
        **_results(params, ranked),
        **_captions(params, ranked, {k: dict(x["items"]) for k, x in thumbnails.items()}, report),
        params=params,
        rankings=ranked,
        unreadable={name: stored.get("skipped", []) for name, stored in thumbnails.items()},
        maps=_maps(params) if params.maps else [],
        curves=_loss_charts(params),
        wording=[
            (name, lang, counts, chart({"sentences": counts["lengths"]}))
            for name in params.corpora
            for lang, counts in _exhibit("wording", name)["languages"].items()
            if counts["lengths"]
        ],
    )


def _results(params: Params, ranked: Sequence[Ranking]) -> dict[str, Any]:
    """What results.html shows."""
    scores = {r.references: {run.name: run.metrics for run in r.evaluations} for r in ranked}
    every = {name: metrics for named in scores.values() for name, metrics in named.items()}
    scored = {name: every[name] for name in params.evaluations if "CIDEr" in every[name]}
    return {
        "measured": _keys(every.values()),
        "caveats": {references: caveats(named) for references, named in scores.items()},
        "translated": {key: late_translations(params, named) for key, named in scores.items()},
        "ablations": [bars for ranking in ranked for bars in _ablations(params, ranking)],
        "few_shot": few_shot_charts(params, scored),
    }


def _captions(
    params: Params, ranked: Sequence[Ranking], pictures: Thumbnails, report: ReportParams
) -> dict[str, Any]:
    """What gallery.html shows. A card has one seed of each other model."""
    rows = [row for ranking in ranked for row in ranking.rows]
    clues = {name: dict(_exhibit("clues", name)["items"]) for name in params.evaluations}
    return {
        "galleries": {
            run.name: (
                examples(run, pictures.get(run.entry.dataset, {}), report),
                beside(run, (other.runs[0] for other in rows if other is not row)),
            )
            for row in rows
            for run in row.runs
        },
        "pictures": pictures,
        "clues": clues,
        "kinds_of_clue": _keys(clue for items in clues.values() for clue in items.values()),
        "late": {name: late_translation(params, name) for name in params.evaluations},
    }


def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,  # captions, ids and words are the user's text
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "cell": lambda row, key: cell([run.metrics for run in row.runs], key),
        "direction": direction,
        "language": lambda lang: Language.get(lang).display_name(),
        "mean": lambda row, key: fmean(run.metrics[key] for run in row.runs),
        "some_of": some_of,
        "thousands": "{:,}".format,
    }
    return templates


def direction(lang: str) -> str:
    """From the language: a browser goes by the first letter, which may be a foreign brand's."""
    return "rtl" if Language.get(lang).maximize().script in RIGHT_TO_LEFT else "ltr"


def _keys(records: Iterable[dict[str, Any]]) -> set[str]:
    """Those with a value in some record. The page explains only what it shows."""
    return {key for record in records for key, value in record.items() if value is not None}


def _ablations(params: Params, ranking: Ranking) -> list[Sequence[tuple[Row, str]]]:
    """Each bar's row and its settings, in the order of params.yaml, which is the paper's."""
    rows = {row.runs[0].name: row for row in ranking.rows if row.ciders}
    return [
        [(rows[name], switches(params, params.evaluations[name].model)) for name in names]
        for names in ablations(params, (name for name in params.evaluations if name in rows))
    ]


def few_shot_charts(params: Params, scores: Scores) -> dict[str, Chart]:
    """Figure 2, for each entry of references. A point is the mean of its seeds."""
    found: dict[str, dict[str, list[Point]]] = {}
    for runs in evaluations_by_seeds(params, scores).values():
        if point := few_shot_point(params, runs[0]):
            series, items = point
            lines = found.setdefault(params.evaluations[runs[0]].references, {})
            lines.setdefault(series, []).append((items, fmean(scores[r]["CIDEr"] for r in runs)))
    return {
        references: chart({series: sorted(points) for series, points in lines.items()}, log_x=True)
        for references, lines in found.items()
    }


def _loss_charts(params: Params) -> list[tuple[str, Any, Chart]]:
    """A label, the model's entry and the chart. A model's seeds share one."""

    def curve(model: str) -> list[Point]:
        return [(p["step"], p["loss"]) for p in json.loads(layout.curve(model).read_bytes())]

    entries = params.models | params.paired_models
    return [
        (label, entries[runs[0]], chart({name: curve(name) for name in runs}))
        for label, runs in models_by_seeds(params).items()
    ]


def _maps(params: Params) -> list[tuple[str, str, float, Chart]]:
    # Late: a project without pictures need not wait for torch.
    from ..encoding.features import load_features
    from ..models.model import load_model
    from .gap import modality_map

    found = []
    for name in params.maps:
        media = load_features(layout.features("media", params.references[name].dataset))
        references = load_features(layout.features("references", name))
        for model in params.models:
            if dots := modality_map(load_model(layout.model(model)), media, references):
                series = {"pictures": dots.pictures, "references": dots.references}
                found.append((model, name, dots.gap, chart(series, zero=False)))
    return found


def _exhibit(kind: str, name: str) -> dict[str, Any]:
    return storage.load(layout.exhibit(kind, name), kind)
