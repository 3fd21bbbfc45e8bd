"""How a new project's `plus` learns: settings that follow the corpus, and the options of `init`."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from ..entries import NO_FILE
from ..methods.plus_settings import LITTLE_TEXT
from ..sampling import spread
from ..text.concepts import everyday_nouns
from ..text.words import plain_words
from .budget import machine_budget
from .sections import Entry, Sections, concepts_entry, dataset_entry, joined

MUCH_TEXT = 10_000  # sentences
DESCRIPTION = 8  # words. Shorter texts are names or titles
# Titles differ less in their wording, so the claims can decide, and the corpus has good candidates.
TITLES = {"claims": 1.0, "vote_temperature": 0.015, "candidates": 12}
TEXT_ONLY = "text-only"


def training_for(sentences: int, languages: int) -> Entry:
    """A small corpus needs more epochs, but with too many its sentences are learnt by heart."""
    epochs = min(max(round(400 / math.sqrt(sentences)), 4), 40)
    # Below some 300 steps the decoder cannot spell, so a few sentences get small batches.
    size = 64 if sentences > MUCH_TEXT else min(max(sentences // 16, 2), 32)
    return {"batch_size": size, "epochs": epochs, "max_steps": machine_budget().steps * languages}


def decoding_for(sentences: Sequence[str], lang: str) -> Entry:
    lengths = (len(line.split()) for line in plain_words(spread(sentences, 1_000), lang))
    return {
        # In a large corpus, a hundred neighbours are often a hundred wordings of one mistake.
        "voters": min(max(len(sentences) // 40, 100), 1_000),
        "claims": 0.7,
        "quotes": 24,
        "known_runs": 3 if len(sentences) < LITTLE_TEXT else 2,
        "follow": 3.0,
    } | (TITLES if fmean(lengths) < DESCRIPTION else {})


def with_everyday_nouns(sections: Sections) -> Sections:
    """By them `plus` knows when a thing is new. They are English, and stand beside English only."""
    plus = sections["models"]["plus"]
    entry = concepts_entry(plus["corpus"], "everyday", len(everyday_nouns()))
    concepts = {"nouns": entry | {"template": "a photo of a {concept}.", "parser": ""}}
    models = {"plus": plus | {"concepts": "nouns"}}
    return joined([sections, {"concepts": concepts, "models": models}])


def with_estimates(sections: Sections, exact: int, limit: int | None) -> Sections:
    """A recipe's `plus` gets a corpus of its own, all the text or `limit` sentences of it.

    The paper's methods keep theirs, and its exact features.
    """
    plus = sections["models"]["plus"]
    name = f"{plus['corpus']}-estimated"
    corpus = sections["corpora"][plus["corpus"]] | {"limit": limit, "exact": exact}
    steps = machine_budget().steps * len(plus["languages"])
    model = plus | {"corpus": name, "training": plus.get("training", {}) | {"max_steps": steps}}
    return joined([sections, {"corpora": {name: corpus}, "models": {"plus": model}}])


def with_unlabelled(sections: Sections, media: Path) -> Sections:
    """`plus` learns from the media too. The model that it starts from is scored beside it."""
    models = {TEXT_ONLY if name == "plus" else name: x for name, x in sections["models"].items()}
    evaluations = {
        TEXT_ONLY + name.removeprefix("plus"): entry | {"model": TEXT_ONLY}
        for name, entry in sections.get("evaluations", {}).items()
        if entry["model"] == "plus"
    }
    added: Sections = {
        "datasets": {"unlabelled": dataset_entry(str(media), NO_FILE, skip_unreadable=True)},
        "adapted_models": {"plus": {"model": TEXT_ONLY, "dataset": "unlabelled"}},
        "evaluations": evaluations,
    }
    return joined([sections | {"models": models}, added])
