"""Read a corpus. Source and targets are two files, so that a new language embeds nothing."""

from .. import layout, storage
from ..params import Params
from ..reading.corpus import read_corpus


def main(params: Params, name: str) -> None:
    entry = params.corpora[name]
    corpus = read_corpus(entry)
    # `exact` travels here because DVC cannot watch a param that may be absent.
    source = {"lang": entry.source, "sentences": corpus.source, "exact": entry.exact}
    storage.save(layout.source(name), "source", **source)
    targets = {"sentences": corpus.targets, "items": corpus.items, "facts": corpus.facts}
    storage.save(layout.targets(name), "targets", **targets)
