"""Score an evaluation's predictions. Without references, it only counts them."""

import json
from statistics import fmean

from .. import layout, storage
from ..encoding.features import load_features
from ..params import Params
from ..scoring.columns import score_columns
from ..scoring.metrics import Metrics, score_items
from ..scoring.overlap import Seen, overlap


def main(params: Params, name: str) -> None:
    entry = params.evaluations[name]
    results = json.loads(layout.predictions(name).read_bytes())
    predictions = {result["image_id"]: result["caption"] for result in results}
    stored = storage.load(layout.references(entry.references), "references")
    references, true = dict(stored["items"]), dict(stored.get("rows", []))
    rows = [(true.get(result["image_id"], {}), result.get("row", {})) for result in results]
    metrics: Metrics = {"items": len(predictions)}
    ciders: dict[str | int, float] = {}
    if references:
        wanted = params.scoring.meteor, params.scoring.spice
        metrics, ciders = score_items(predictions, references, entry.lang, *wanted)
    seen = Seen.load(layout.seen(entry.model))
    if entry.output == "predictions":  # a late translation does not show what was copied
        # A model that started from another project's knows sentences that this one never saw.
        copies = [result.get("copied") or seen.has(result["caption"]) for result in results]
        metrics["copied"] = round(100 * fmean(copies), 2)
    media = load_features(layout.features("media", entry.dataset))
    scored = {item: references[item] for item in predictions if references}
    metrics |= overlap(seen, scored, dict(zip(media.ids, media.hashes, strict=True)), name)
    listed = storage.load(layout.dataset(entry.dataset), "dataset")["items"]
    metrics["skipped"] = len(listed) - len(predictions)
    storage.write_json(layout.metrics(name), metrics)
    items = [
        (item, {"caption": text, "references": references.get(item), "CIDEr": ciders.get(item)})
        for item, text in predictions.items()
    ]
    columns = [*score_columns(rows, stored.get("keywords"))]
    exhibit = {"metrics": metrics, "items": items, "columns": columns}
    storage.save(layout.exhibit("scores", name), "scores", **exhibit)
