"""Train a model on cached pictures' features and their captions, or fine-tune one."""

from dataclasses import replace
from pathlib import Path

from .. import layout, storage
from ..encoding.features import require_same_backbone
from ..encoding.pairs import load_pairs
from ..entries import NO_FILE
from ..models.model import load_model, save_model
from ..params import Params
from ..scoring.overlap import Seen
from ..text.vocabulary import Vocabulary
from ..training.checkpoint import Checkpoint, fingerprint
from ..training.from_pairs import train_from_pairs


def main(params: Params, name: str) -> None:
    params.warn_of_ignored_limits()
    entry = params.paired_models[name]
    folder = layout.pairs(entry.pairs)
    pairs, validation, start = load_pairs(folder), None, None
    backbones = {folder: pairs.features.backbone}
    if entry.validation != NO_FILE:
        validation = load_pairs(Path(entry.validation))
        backbones[Path(entry.validation)] = validation.features.backbone
    if entry.start != NO_FILE:
        start = load_model(Path(entry.start))
        backbones[Path(entry.start)] = start.backbone
        start.check_preprocessing(pairs.features.preprocessing)
    require_same_backbone(backbones)
    started_from = params.model_in(entry.start)
    earlier = Seen.load(layout.seen(started_from)) if started_from else Seen()

    shape, training = params.decoder.but(entry.decoder), params.training_of(name)
    inputs = [layout.vocabulary(name), *(f for used in backbones for f in sorted(used.iterdir()))]
    run = fingerprint(inputs, (shape, training, params.decoding))
    checkpoint = Checkpoint(layout.checkpoint(name), run)
    vocabulary = Vocabulary.load(layout.vocabulary(name))
    model, curve = train_from_pairs(
        pairs, validation, vocabulary, start or shape, training, params.decoding, checkpoint
    )
    seen = earlier.and_also(pairs.features.ids, pairs.texts).save(layout.seen(name))
    save_model(replace(model, seen=seen), layout.model(name))
    storage.write_json(layout.curve(name), curve)
    checkpoint.path.unlink(missing_ok=True)
