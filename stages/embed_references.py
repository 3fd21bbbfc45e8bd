"""Embed the first reference of some held-out items, for the report's map of the modality gap."""

from pipeline import layout, storage
from pipeline.encoding.backbone import load_backbone
from pipeline.encoding.embed_text import save_sentences
from pipeline.params import Params
from pipeline.reading.dataset import sample_items
from pipeline.stage import run_stage


def main(params: Params, name: str) -> None:
    references = dict(storage.load(layout.references(name), "references")["items"])
    items = sample_items(list(references), 0, params.maps[name].limit)
    backbone = load_backbone(
        params.backbone.name, params.backbone.revision, params.references[name].lang
    )
    captions = {item: references[item][0] for item in items}
    save_sentences(layout.features("references", name), backbone, captions)


if __name__ == "__main__":
    run_stage(main)
