"""Train a model on cached pictures' features and their captions, or fine-tune one."""

from pathlib import Path

from pipeline import layout, storage
from pipeline.encoding.features import require_same_backbone
from pipeline.encoding.pairs import load_pairs
from pipeline.entries import NO_FILE
from pipeline.models.model import load_model, save_model
from pipeline.params import Params
from pipeline.scoring.overlap import Seen
from pipeline.stage import run_stage
from pipeline.text.vocabulary import Vocabulary
from pipeline.training.checkpoint import Checkpoint, fingerprint
from pipeline.training.from_pairs import train_from_pairs


def main(params: Params, name: str) -> None:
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
    require_same_backbone(backbones)

    shape, training = params.decoder.but(entry.decoder), params.training.but(entry.training)
    inputs = [layout.vocabulary(name), *(f for used in backbones for f in sorted(used.iterdir()))]
    run = fingerprint(inputs, (shape, training, params.decoding))
    checkpoint = Checkpoint(layout.checkpoint(name), run)
    vocabulary = Vocabulary.load(layout.vocabulary(name))
    model, curve = train_from_pairs(
        pairs, validation, vocabulary, start or shape, training, params.decoding, checkpoint
    )
    save_model(model, layout.model(name))
    storage.write_json(layout.curve(name), curve)
    own = [
        m for m in (*params.models, *params.paired_models) if layout.model(m) == Path(entry.start)
    ]
    earlier = Seen.load(layout.seen(own[0])) if own else Seen()
    earlier.and_also(pairs.features.ids, pairs.texts).save(layout.seen(name))
    checkpoint.path.unlink()


if __name__ == "__main__":
    run_stage(main)
