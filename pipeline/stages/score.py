"""Score an evaluation's predictions. Without references, it only counts them."""

import json
from statistics import fmean

from .. import layout, storage
from ..encoding.features import load_features
from ..params import Params
from ..scoring.metrics import Metrics, score_items
from ..scoring.overlap import Seen, overlap, picture_overlap


def main(params: Params, name: str) -> None:
    entry = params.evaluations[name]
    results = json.loads(layout.predictions(name).read_bytes())
    predictions = {result["image_id"]: result["caption"] for result in results}
    references = dict(storage.load(layout.references(entry.references), "references")["items"])
    metrics: Metrics = {"items": len(predictions)}
    ciders: dict[str | int, float] = {}
    if references:
        wanted = params.scoring.meteor, params.scoring.spice
        metrics, ciders = score_items(predictions, references, entry.lang, *wanted)
    if all("copied" in result for result in results):
        metrics["copied"] = round(100 * fmean(result["copied"] for result in results), 2)
    seen = Seen.load(layout.seen(entry.model))
    if references:
        scored = {item: references[item] for item in predictions}
        metrics |= overlap(seen, scored, name)
    if seen.pictures:
        hashes = load_features(layout.features("media", entry.dataset)).hashes
        metrics |= picture_overlap(seen, hashes, name)
    listed = storage.load(layout.dataset(entry.dataset), "dataset")["items"]
    metrics["skipped"] = len(listed) - len(predictions)
    storage.write_json(layout.metrics(name), metrics)
    items = [
        (item, {"caption": text, "references": references.get(item), "CIDEr": ciders.get(item)})
        for item, text in predictions.items()
    ]
    storage.save(layout.exhibit("scores", name), "scores", metrics=metrics, items=items)
