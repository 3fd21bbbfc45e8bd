"""Cut a BERT vocabulary down to the pieces that a model's text uses."""

from .. import layout, storage
from ..params import Params
from ..text.vocabulary import build_vocabulary


def main(params: Params, name: str) -> None:
    entry = params.models[name]
    targets = storage.load(layout.targets(entry.corpus), "targets")
    texts, cells = targets["sentences"], targets.get("facts")
    build_vocabulary(entry.vocabulary, texts, entry.languages, cells).save(layout.vocabulary(name))
