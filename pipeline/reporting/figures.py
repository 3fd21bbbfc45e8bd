"""The report's charts and bars, each from the files that it shows."""

import json
from bisect import insort
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from .. import layout
from ..encoding.features import load_features
from ..entries import NO_FILE
from ..params import Params
from ..sampling import spread
from .charts import Chart, Point, chart
from .evaluation import Row
from .studies import ablations

DRAWN = 500  # items on a map. More would hide each other


def ablation_rows(params: Params, rows: Sequence[Row]) -> list[list[Row]]:
    """For each chart, in the order of params.yaml, which is the paper's."""
    scored = {row.runs[0].name: row for row in rows if row.ciders}
    groups = ablations(params, (name for name in params.evaluations if name in scored))
    return [[scored[name] for name in names] for names in groups]


def few_shot_charts(params: Params, rows: Sequence[Row]) -> dict[str, Chart]:
    """Figure 2, for each entry of references: CIDEr by the size of a model's sample of pairs."""
    found: dict[str, dict[str, list[Point]]] = defaultdict(dict)
    for row in rows:
        entry = row.runs[0].entry
        model = params.paired_models.get(entry.model)
        if row.ciders and model and (items := params.pairs[model.pairs].limit):
            line = "supervised" if model.start == NO_FILE else "tuned"
            points = found[entry.references].setdefault(line, [])
            insort(points, (items, row.mean("CIDEr")))
    return {name: chart(dict(sorted(x.items())), log_x=True) for name, x in found.items()}


def loss_chart(models: list[str]) -> Chart | None:
    curves = {name: json.loads(layout.curve(name).read_bytes()) for name in models}
    series = {name: [(p["step"], p["loss"]) for p in curve] for name, curve in curves.items()}
    return chart(series) if any(series.values()) else None  # pairs may be learnt without a step


def modality_maps(references: str) -> Iterator[tuple[str, float, Chart]]:
    """Figure 4. Each model with its gap, which is of the mean features and not of the dots."""
    features = load_features(layout.features("received", references))
    for model, vectors in zip(features.ids, features.per_item(), strict=False):
        pictures, sentences = np.split(vectors.astype(np.float32), 2)
        if len(pictures) > 1:
            gap = np.linalg.norm(pictures.mean(axis=0) - sentences.mean(axis=0))
            drawn = spread(range(len(pictures)), DRAWN)
            dots = _tsne(np.concatenate([pictures[drawn], sentences[drawn]]))
            series = {"pictures": dots[: len(drawn)], "references": dots[len(drawn) :]}
            yield str(model), float(gap), chart(series, zero=False)


def _tsne(points: np.ndarray) -> list[Point]:
    perplexity = min(30, (len(points) - 1) / 3)
    # The default start, by PCA, crashes on equal points. Threads would add up in any order.
    tsne = TSNE(perplexity=perplexity, init="random", max_iter=500, random_state=0)
    with threadpool_limits(1):
        return tsne.fit_transform(points).tolist()
