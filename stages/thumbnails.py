"""Shrink a data set's pictures and videos, for the report."""

from pathlib import Path

from pipeline import layout, storage
from pipeline.encoding.features import load_features
from pipeline.params import Params
from pipeline.reading.dataset import sample_items
from pipeline.reporting.thumbnails import encoded_thumbnails
from pipeline.stage import run_stage


def main(params: Params, name: str) -> None:
    files = dict(storage.load(layout.dataset(name), "dataset")["items"])
    readable = load_features(layout.features("media", name)).ids
    items = sample_items(readable, 0, params.thumbnails[name].limit)
    found = encoded_thumbnails({i: Path(params.datasets[name].media, files[i]) for i in items})
    skipped = sorted(files[item] for item in files.keys() - set(readable))
    storage.save(layout.exhibit("thumbnails", name), "thumbnails", items=found, skipped=skipped)


if __name__ == "__main__":
    run_stage(main)
