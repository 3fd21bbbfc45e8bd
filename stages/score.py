"""Score an evaluation's predictions. Without references, it only counts them."""

import json
from statistics import fmean

from pipeline import layout, storage
from pipeline.params import Params
from pipeline.scoring.metrics import Metrics, score
from pipeline.stage import run_stage


def main(params: Params, name: str) -> None:
    entry = params.evaluations[name]
    results = json.loads(layout.predictions(name).read_bytes())
    predictions = {result["image_id"]: result["caption"] for result in results}
    references = dict(storage.load(layout.references(entry.references), "references")["items"])
    metrics: Metrics = (
        score(predictions, references, entry.lang, params.scoring.meteor, params.scoring.spice)
        if references
        else {"items": len(predictions)}
    )
    if all("copied" in result for result in results):
        metrics["copied"] = round(100 * fmean(result["copied"] for result in results), 2)
    storage.write_json(layout.metrics(name), metrics)


if __name__ == "__main__":
    run_stage(main)
