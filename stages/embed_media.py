"""Embed a data set's pictures, and frames of its videos."""

from pathlib import Path

from pipeline import layout, storage
from pipeline.encoding.backbone import load_backbone
from pipeline.encoding.embed_media import save_dataset
from pipeline.params import Params
from pipeline.stage import run_stage


def main(params: Params, name: str) -> None:
    entry = params.datasets[name]
    dataset = storage.load(layout.dataset(name), "dataset")
    files = {item: Path(entry.media, file) for item, file in dataset["items"]}
    backbone = load_backbone(params.backbone.name, params.backbone.revision)
    save_dataset(
        layout.features("media", name), backbone, files, entry.frames, dataset.get("skip", False)
    )


if __name__ == "__main__":
    run_stage(main)
