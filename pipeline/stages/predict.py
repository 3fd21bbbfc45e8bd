"""Caption a data set's cached features, into a COCO results file."""

from .. import layout, storage
from ..captioning.steps import Steps, require
from ..hardware import detect_hardware
from ..models.model import load_with_media
from ..params import Params


def main(params: Params, name: str) -> None:
    entry = params.evaluations[name]
    folder, path = layout.model(entry.model), layout.features("media", entry.dataset)
    model, features = load_with_media(folder, path)
    model = model.with_decoding(entry.overrides, f"evaluations.{name}.decoding")
    late = entry.output == "untranslated"  # a `translate` stage then writes the predictions
    lang = model.choose_language(None if late else entry.lang)
    predictions = Steps(model, detect_hardware()).predict(features.per_item(), lang)
    results, clues, keywords = [], [], model.method.columns.keywords
    for item, p in zip(features.ids, map(require, predictions, features.ids), strict=True):
        result = {"image_id": item, "caption": p.caption}
        row = {column: [own.value] for column, own in p.columns.items()}
        row |= {keywords: [own.value for own in p.keywords]} if keywords else {}
        optional = {
            "confidence": p.confidence,
            "copied": p.candidates[0].copied,
            "row": row or None,
        }
        results.append(result | {key: x for key, x in optional.items() if x is not None})
        doubt = {"confidence": p.confidence, "certainty": p.certainty}
        clues.append((item, {"concepts": p.concepts, "nearest": p.nearest[:3]} | doubt))
    storage.write_json(layout.untranslated(name) if late else layout.predictions(name), results)
    storage.save(layout.exhibit("clues", name), "clues", items=clues)
