"""Read a corpus. Source and targets are two files, so that a new language embeds nothing."""

from .. import layout, storage
from ..params import Params
from ..reading.corpus import read_corpus


def main(params: Params, name: str) -> None:
    entry = params.corpora[name]
    corpus = read_corpus(entry)
    # A key that is not needed is left out, so that an upgrade leaves the files' hashes as they are.
    # `exact` travels here because DVC cannot watch a param that may be absent.
    exact = {"exact": entry.exact} if entry.exact else {}
    storage.save(layout.source(name), "source", lang=entry.source, sentences=corpus.source, **exact)
    facts = {"facts": corpus.facts} if corpus.facts else {}
    storage.save(
        layout.targets(name), "targets", sentences=corpus.targets, items=corpus.items, **facts
    )
