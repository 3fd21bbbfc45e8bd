"""Embed each concept, within the prompt template."""

from .. import layout, storage
from ..encoding.features import Provenance, write_features
from ..encoding.refill import refill_cache
from ..params import Params


def main(params: Params, name: str) -> None:
    stored = storage.load(layout.concepts(name), "concepts")
    concepts, lang = stored["concepts"], stored.get("lang", "en")
    if not concepts:
        write_features(layout.features("concepts", name), Provenance("", None, ""), "", [])
        return
    # Late: a method without prompts need not wait for torch.
    from ..encoding.backbone import load_backbone
    from ..encoding.embed_text import save_sentences

    template = params.concepts[name].template
    prompts = {concept: template.replace("{concept}", concept) for concept in concepts}
    refill_cache(layout.FEATURES / "concepts")
    backbone = load_backbone(params.backbone.name, params.backbone.revision, lang)
    save_sentences(layout.features("concepts", name), backbone, prompts)
