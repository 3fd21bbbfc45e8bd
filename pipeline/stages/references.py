"""Read the references of a data set's items."""

from .. import layout, storage
from ..params import Params
from ..reading.dataset import read_references
from ..reading.values import rows_of_items


def main(params: Params, name: str) -> None:
    entry = params.references[name]
    items = storage.load(layout.dataset(entry.dataset), "dataset")["items"]
    references = read_references(entry, [item for item, _ in items])
    rows = [*rows_of_items(entry, [*references]).items()]
    true = {"rows": rows, "keywords": entry.keywords} if rows else {}
    storage.save(layout.references(name), "references", items=list(references.items()), **true)
