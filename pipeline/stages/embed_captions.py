"""Embed a corpus's distinct source sentences, or a sample from which the rest are estimated."""

from .. import layout, storage
from ..encoding.backbone import check_fit, load_backbone
from ..encoding.embed_text import save_estimated, save_sentences
from ..encoding.refill import refill_cache
from ..params import Params


def main(params: Params, name: str) -> None:
    source = storage.load(layout.source(name), "source")
    refill_cache(layout.FEATURES / "captions")
    backbone = load_backbone(params.backbone.name, params.backbone.revision, source["lang"])
    sentences, exact = list(dict.fromkeys(source["sentences"])), source.get("exact")
    check_fit(backbone, source["lang"])
    path = layout.features("captions", name)
    if exact and exact < len(sentences):
        save_estimated(path, backbone, sentences, exact)
    else:
        save_sentences(path, backbone, {text: text for text in sentences})
