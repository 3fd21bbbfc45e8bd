"""Train a model from cached text features."""

from pipeline import layout, storage
from pipeline.encoding.features import load_features, require_same_backbone
from pipeline.encoding.index import load_index
from pipeline.encoding.neighbours import load_neighbours
from pipeline.models.model import save_model
from pipeline.params import Params
from pipeline.scoring.overlap import Seen
from pipeline.stage import run_stage
from pipeline.text.vocabulary import Vocabulary
from pipeline.training.checkpoint import Checkpoint, fingerprint
from pipeline.training.from_text import TextData, train_from_text


def main(params: Params, name: str) -> None:
    entry = params.models[name]
    method = params.methods[entry.method]
    inputs = (
        source := layout.source(entry.corpus),
        targets := layout.targets(entry.corpus),
        vocabulary := layout.vocabulary(name),
        captions := layout.features("captions", entry.corpus),
        neighbours := layout.neighbours(name),
        concepts := layout.features("concepts", entry.concepts),
        index := layout.index(entry.corpus),
    )
    corpus, aligned = storage.load(source, "source"), storage.load(targets, "targets")
    data = TextData(
        corpus["sentences"],
        aligned["sentences"],
        Vocabulary.load(vocabulary),
        load_features(captions),
        load_neighbours(neighbours),
        load_features(concepts),
        corpus["lang"],
        load_index(index) if method.memory else None,
    )
    require_same_backbone({captions: data.captions.backbone, concepts: data.concepts.backbone})
    settings = method, params.decoder.but(entry.decoder), params.training.but(entry.training)
    checkpoint = Checkpoint(layout.checkpoint(name), fingerprint(inputs, settings))
    model, curve = train_from_text(data, *settings, params.decoding, checkpoint)
    del data  # its features make room for compressing the model's memory
    save_model(model, layout.model(name))
    storage.write_json(layout.curve(name), curve)
    Seen().and_also(aligned.get("items", []), aligned["sentences"]).save(layout.seen(name))
    checkpoint.path.unlink()


if __name__ == "__main__":
    run_stage(main)
