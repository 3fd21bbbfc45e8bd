"""Embed a data set's pictures, and frames of its videos."""

from pathlib import Path

from .. import layout, storage
from ..encoding.backbone import load_backbone
from ..encoding.embed_media import save_dataset
from ..encoding.refill import refill_cache
from ..params import Params


def main(params: Params, name: str) -> None:
    entry = params.datasets[name]
    dataset = storage.load(layout.dataset(name), "dataset")
    files = {item: Path(entry.media, file) for item, file in dataset["items"]}
    refill_cache(layout.FEATURES / "media")
    backbone = load_backbone(params.backbone.name, params.backbone.revision)
    save_dataset(
        layout.features("media", name), backbone, files, entry.frames, dataset.get("skip", False)
    )
