"""The report as one HTML file, from cached files alone."""

import json
import re
from pathlib import Path
from statistics import fmean
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .. import layout, storage
from ..entries import ReportParams
from ..params import Params
from .charts import Chart, Point, chart
from .gallery import Evaluation, gallery
from .table import INTERVAL, Scores, by_seeds, late_translations, score_rows, without_seed


def render_report(params: Params, report: ReportParams) -> str:
    evaluations = [_evaluation(params, name) for name in params.evaluations]
    scores = {evaluation.name: evaluation.metrics for evaluation in evaluations}
    thumbnails = {name: dict(_exhibit("thumbnails", name)["items"]) for name in params.thumbnails}
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,  # captions, ids and words are the user's text
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html").render(
        rows=score_rows(scores, first=("CIDEr", INTERVAL)),  # a phone shows only the left end
        notes=late_translations(params, scores),
        ablation={n: m for n, m in scores.items() if n.startswith("ablation-") and "CIDEr" in m},
        few_shot=few_shot_charts(scores),
        curves=_loss_charts([*params.models, *params.paired_models]),
        galleries=[
            (own, gallery(own, evaluations, thumbnails.get(own.entry.dataset, {}), report))
            for own in evaluations
        ],
        maps=_maps(params) if params.maps else [],
        wording=[
            (name, lang, counts, chart({"sentences": counts["lengths"]}))
            for name in params.corpora
            for lang, counts in _exhibit("wording", name)["languages"].items()
            if counts["lengths"]
        ],
    )


def few_shot_charts(scores: Scores) -> dict[str, Chart]:
    """Figure 2, for each language and data set that ends a name such as `tuned-60-seed0-en`."""
    found: dict[str, dict[str, list[Point]]] = {}
    for name, runs in by_seeds(scores).items():
        if (parts := re.fullmatch(r"(tuned|supervised)-([1-9]\d*)-(.+)", name)) and all(
            "CIDEr" in run for run in runs
        ):
            point = int(parts[2]), fmean(run["CIDEr"] for run in runs)
            found.setdefault(parts[3], {}).setdefault(parts[1], []).append(point)
    return {
        end: chart({kind: sorted(points) for kind, points in series.items()}, log_x=True)
        for end, series in found.items()
    }


def _loss_charts(models: list[str]) -> dict[str, Chart]:
    """A model's seeds share one."""
    found: dict[str, dict[str, list[Point]]] = {}
    for name in models:
        points = [(p["step"], p["loss"]) for p in json.loads(layout.curve(name).read_bytes())]
        found.setdefault(without_seed(name), {})[name] = points
    return {name: chart(series) for name, series in found.items()}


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
