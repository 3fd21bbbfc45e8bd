"""Read a corpus. Source and targets are two files, so that a new language embeds nothing."""

from dataclasses import asdict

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
    columns = {"columns": asdict(corpus.columns)} if corpus.columns.cells else {}
    storage.save(layout.targets(name), "targets", **targets, **columns)
