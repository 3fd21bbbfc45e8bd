"""Shrink a data set's pictures and videos, for the report."""

from pathlib import Path

from .. import layout, storage
from ..encoding.features import load_features
from ..params import Params
from ..reading.dataset import sample_items
from ..reporting.thumbnails import encoded_thumbnails


def main(params: Params, name: str) -> None:
    files = dict(storage.load(layout.dataset(name), "dataset")["items"])
    readable = load_features(layout.features("media", name)).ids
    items = sample_items(readable, 0, params.thumbnails[name].limit)
    found = encoded_thumbnails({i: Path(params.datasets[name].media, files[i]) for i in items})
    skipped = sorted(files[item] for item in files.keys() - set(readable))
    storage.save(layout.exhibit("thumbnails", name), "thumbnails", items=found, skipped=skipped)
