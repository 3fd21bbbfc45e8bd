"""Read the references of a data set's items."""

from pipeline import layout, storage
from pipeline.params import Params
from pipeline.reading.dataset import read_references
from pipeline.stage import run_stage


def main(params: Params, name: str) -> None:
    entry = params.references[name]
    items = storage.load(layout.dataset(entry.dataset), "dataset")["items"]
    references = read_references(entry, [item for item, _ in items])
    storage.save(layout.references(name), "references", items=list(references.items()))


if __name__ == "__main__":
    run_stage(main)
