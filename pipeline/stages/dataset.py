"""List a data set's ids and files."""

from .. import layout, storage
from ..params import Params
from ..reading.dataset import list_dataset


def main(params: Params, name: str) -> None:
    entry = params.datasets[name]
    items = list(list_dataset(entry).items())
    # DVC cannot watch a param that may be absent, so this one reaches `embed_media` in the file.
    storage.save(layout.dataset(name), "dataset", items=items, skip=entry.skip_unreadable)
