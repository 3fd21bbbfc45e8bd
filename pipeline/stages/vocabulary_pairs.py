"""Build the vocabulary of a model that learns from pairs, or extend that of its start."""

from pathlib import Path

from .. import layout
from ..encoding.pairs import load_pairs
from ..params import Params
from ..text.vocabulary import Vocabulary, build_vocabulary


def main(params: Params, name: str) -> None:
    entry = params.paired_models[name]
    texts = load_pairs(layout.pairs(entry.pairs)).texts
    if entry.vocabulary:
        vocabulary = build_vocabulary(entry.vocabulary, texts, list(texts))
    else:
        start = Vocabulary.load(Path(entry.start, "vocabulary.json"))
        vocabulary = start.extended({x: start.facts.templates(t, x) for x, t in texts.items()})
    vocabulary.save(layout.vocabulary(name))
