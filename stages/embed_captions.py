"""Embed a corpus's distinct source sentences."""

from pipeline import layout, storage
from pipeline.encoding.backbone import load_backbone
from pipeline.encoding.embed_text import embed_sentences
from pipeline.encoding.features import save_features
from pipeline.params import Params
from pipeline.stage import run_stage


def main(params: Params, name: str) -> None:
    sentences = storage.load(layout.source(name), "source")["sentences"]
    backbone = load_backbone(params.backbone.name, params.backbone.revision)
    features = embed_sentences(backbone, {sentence: sentence for sentence in sentences})
    save_features(layout.features("captions", name), features)


if __name__ == "__main__":
    run_stage(main)
