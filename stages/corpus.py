"""Read a corpus. Source and targets are two files, so that a new language embeds nothing."""

from pipeline import layout, storage
from pipeline.params import Params
from pipeline.reading.corpus import read_corpus
from pipeline.stage import run_stage


def main(params: Params, name: str) -> None:
    entry = params.corpora[name]
    corpus = read_corpus(entry)
    storage.save(layout.source(name), "source", lang=entry.source, sentences=corpus.source)
    # Without facts the file has no such key, so that an upgrade leaves its hash as it is.
    facts = {"facts": corpus.facts} if corpus.facts else {}
    storage.save(
        layout.targets(name), "targets", sentences=corpus.targets, items=corpus.items, **facts
    )


if __name__ == "__main__":
    run_stage(main)
