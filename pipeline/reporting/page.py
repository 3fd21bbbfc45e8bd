"""The report as one HTML file, from cached files alone."""

import json
from pathlib import Path
from statistics import fmean
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .. import layout, storage
from ..entries import ReportParams
from ..params import Params
from .charts import Chart, Point, chart
from .gallery import Evaluation, gallery
from .studies import ablations, evaluations_by_seeds, few_shot_point, models_by_seeds
from .table import INTERVAL, Scores, late_translations, score_rows


def render_report(params: Params, report: ReportParams) -> str:
    evaluations = [_evaluation(params, name) for name in params.evaluations]
    scores = {evaluation.name: evaluation.metrics for evaluation in evaluations}
    scored = {name: metrics for name, metrics in scores.items() if "CIDEr" in metrics}
    thumbnails = {name: dict(_exhibit("thumbnails", name)["items"]) for name in params.thumbnails}
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,  # captions, ids and words are the user's text
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html").render(
        # CIDEr first, because a phone shows only the left end.
        rows=score_rows(scores, evaluations_by_seeds(params, scores), first=("CIDEr", INTERVAL)),
        notes=late_translations(params, scores),
        ablations=[{name: scored[name] for name in names} for names in ablations(params, scored)],
        few_shot=few_shot_charts(params, scored),
        curves=_loss_charts(params),
        galleries=[
            (shown, gallery(shown, evaluations, thumbnails.get(shown.entry.dataset, {}), report))
            for shown in evaluations
        ],
        maps=_maps(params) if params.maps else [],
        wording=[
            (name, lang, counts, chart({"sentences": counts["lengths"]}))
            for name in params.corpora
            for lang, counts in _exhibit("wording", name)["languages"].items()
            if counts["lengths"]
        ],
    )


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


def _loss_charts(params: Params) -> dict[str, Chart]:
    """A model's seeds share one."""

    def curve(model: str) -> list[Point]:
        return [(p["step"], p["loss"]) for p in json.loads(layout.curve(model).read_bytes())]

    groups = models_by_seeds(params)
    return {label: chart({name: curve(name) for name in runs}) for label, runs in groups.items()}


def _maps(params: Params) -> list[tuple[str, str, float, Chart]]:
    # Late: a project without pictures need not wait for torch.
    from ..encoding.features import load_features
    from ..models.model import load_model
    from .gap import modality_map

    found = []
    for name in params.maps:
        media = load_features(layout.features("media", params.references[name].dataset))
        captions = load_features(layout.features("references", name))
        for model in params.models:
            if dots := modality_map(load_model(layout.model(model)), media, captions):
                series = {"pictures": dots.pictures.tolist(), "captions": dots.captions.tolist()}
                found.append((model, name, dots.gap, chart(series, zero=False)))
    return found


def _evaluation(params: Params, name: str) -> Evaluation:
    scored, clues = _exhibit("scores", name), dict(_exhibit("clues", name)["items"])
    items = {item: fields | clues[item] for item, fields in scored["items"]}
    return Evaluation(name, params.evaluations[name], scored["metrics"], items)


def _exhibit(kind: str, name: str) -> dict[str, Any]:
    return storage.load(layout.exhibit(kind, name), kind)
