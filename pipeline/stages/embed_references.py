"""Embed the first reference of some held-out items, for the report's map of the modality gap."""

from .. import layout, storage
from ..encoding.backbone import load_backbone
from ..encoding.embed_text import save_sentences
from ..encoding.refill import refill_cache
from ..params import Params
from ..reading.dataset import sample_items


def main(params: Params, name: str) -> None:
    references = dict(storage.load(layout.references(name), "references")["items"])
    items = sample_items(list(references), 0, params.maps[name].limit)
    refill_cache(layout.FEATURES / "references")
    backbone = load_backbone(
        params.backbone.name, params.backbone.revision, params.references[name].lang
    )
    captions = {item: references[item][0] for item in items}
    save_sentences(layout.features("references", name), backbone, captions)
