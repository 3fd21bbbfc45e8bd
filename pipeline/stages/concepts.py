"""Find a corpus's commonest noun phrases or verbs."""

from .. import layout, storage
from ..params import Params
from ..text.concepts import extract_concepts


def main(params: Params, name: str) -> None:
    entry = params.concepts[name]
    source = storage.load(layout.source(entry.corpus), "source")
    concepts = extract_concepts(
        source["sentences"], source["lang"], entry.count, entry.parser, entry.kind
    )
    storage.save(layout.concepts(name), "concepts", concepts=concepts, lang=source["lang"])
