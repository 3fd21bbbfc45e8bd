"""Caption a data set's cached features, into a COCO results file."""

from pipeline import layout, storage
from pipeline.decoding.predict import predict
from pipeline.encoding.features import load_features, require_same_backbone
from pipeline.hardware import detect_hardware
from pipeline.models.model import load_model
from pipeline.params import Params
from pipeline.stage import run_stage


def main(params: Params, name: str) -> None:
    entry = params.evaluations[name]
    folder, path = layout.model(entry.model), layout.features("media", entry.dataset)
    model, features = load_model(folder), load_features(path)
    require_same_backbone({folder: model.backbone, path: features.backbone})
    decoding = model.decoding.but(entry.decoding)
    late = entry.output == "untranslated"  # a `translate` stage then writes the predictions
    lang = model.choose_language(None if late else entry.lang)
    predictions = predict(model, features.per_item(), lang, decoding, detect_hardware())
    results = [
        {"image_id": item, "caption": p.caption}
        | ({"confidence": p.confidence, "copied": p.copied} if model.memory else {})
        for item, p in zip(features.ids, predictions, strict=True)
    ]
    storage.write_json(layout.untranslated(name) if late else layout.predictions(name), results)
    clues = [
        (item, {"concepts": p.concepts, "nearest": p.nearest[:3], "confidence": p.confidence})
        for item, p in zip(features.ids, predictions, strict=True)
    ]
    storage.save(layout.exhibit("clues", name), "clues", items=clues)


if __name__ == "__main__":
    run_stage(main)
