"""Embed a corpus's distinct source sentences."""

from pipeline import layout, storage
from pipeline.encoding.backbone import load_backbone
from pipeline.encoding.embed_text import save_sentences
from pipeline.encoding.fit import check_fit
from pipeline.params import Params
from pipeline.stage import run_stage


def main(params: Params, name: str) -> None:
    source = storage.load(layout.source(name), "source")
    backbone = load_backbone(params.backbone.name, params.backbone.revision)
    sentences = {text: text for text in source["sentences"]}
    check_fit(backbone, list(sentences), source["lang"])
    save_sentences(layout.features("captions", name), backbone, sentences)


if __name__ == "__main__":
    run_stage(main)
