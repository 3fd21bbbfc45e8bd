"""List a data set's ids and files."""

from pipeline import layout, storage
from pipeline.params import Params
from pipeline.reading.dataset import list_dataset
from pipeline.stage import run_stage


def main(params: Params, name: str) -> None:
    entry = params.datasets[name]
    items = list(list_dataset(entry).items())
    # DVC cannot watch a param that may be absent, so this one reaches `embed_media` in the file.
    storage.save(layout.dataset(name), "dataset", items=items, skip=entry.skip_unreadable)


if __name__ == "__main__":
    run_stage(main)
