"""Embed each concept, within the prompt template."""

from pipeline import layout, storage
from pipeline.encoding.features import Provenance, write_features
from pipeline.params import Params
from pipeline.stage import run_stage


def main(params: Params, name: str) -> None:
    stored = storage.load(layout.concepts(name), "concepts")
    concepts, lang = stored["concepts"], stored.get("lang", "en")
    if not concepts:
        write_features(layout.features("concepts", name), Provenance("", None, ""), "", [])
        return
    # Late: a method without prompts need not wait for torch.
    from pipeline.encoding.backbone import load_backbone
    from pipeline.encoding.embed_text import save_sentences

    template = params.concepts[name].template
    prompts = {concept: template.replace("{concept}", concept) for concept in concepts}
    backbone = load_backbone(params.backbone.name, params.backbone.revision, lang)
    save_sentences(layout.features("concepts", name), backbone, prompts)


if __name__ == "__main__":
    run_stage(main)
