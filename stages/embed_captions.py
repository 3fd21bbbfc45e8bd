"""Embed a corpus's distinct source sentences."""

from pipeline import layout, storage
from pipeline.encoding.backbone import load_backbone
from pipeline.encoding.embed_text import save_sentences
from pipeline.params import Params
from pipeline.stage import run_stage


def main(params: Params, name: str) -> None:
    sentences = storage.load(layout.source(name), "source")["sentences"]
    backbone = load_backbone(params.backbone.name, params.backbone.revision)
    save_sentences(layout.features("captions", name), backbone, {text: text for text in sentences})


if __name__ == "__main__":
    run_stage(main)
