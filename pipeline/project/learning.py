"""How a new project's `plus` learns: settings that follow the corpus, and the options of `init`."""

import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean

from ..entries import NO_FILE
from ..sampling import spread
from ..text.words import plain_words
from .sections import Entry, Sections, dataset_entry, joined

EXACT = 4_000  # sentences of a user's corpus: about six minutes on two cores
STEPS = 2_000  # of training, for each language: about as long again
LITTLE_TEXT = 3_000  # sentences. From fewer, a decoder does not learn grammar
DESCRIPTION = 8  # words. Shorter texts are names or titles, where more detail would be made up
MUCH_TEXT = 10_000  # sentences
FORMULAIC = 1 / 3  # descriptions of which a smaller share of the pairs of words differ
# In much formulaic text, a picture's thousand neighbours agree only on the formula.
FOCUSED = {"temperature": 0.005, "vote_temperature": 0.005, "detail": 0.25}
TEXT_ONLY = "text-only"


def training_for(sentences: int, languages: int) -> Entry:
    """A small corpus needs more epochs, but with too many its sentences are learnt by heart."""
    epochs = min(max(round(400 / math.sqrt(sentences)), 4), 40)
    # Below some 300 steps the decoder cannot spell, so a few sentences get small batches.
    size = 64 if sentences > MUCH_TEXT else min(max(sentences // 16, 2), 32)
    return {"batch_size": size, "epochs": epochs, "max_steps": STEPS * languages}


def decoding_for(sentences: Sequence[str], lang: str, has_facts: bool = False) -> Entry:
    little = len(sentences) < LITTLE_TEXT
    sample = [line.split() for line in plain_words(spread(sentences, 1_000), lang)]
    describes = fmean(map(len, sample)) >= DESCRIPTION
    pairs = [pair for words in sample for pair in pairwise(words)]
    focus = describes and len(sentences) > MUCH_TEXT and len(set(pairs)) < FORMULAIC * len(pairs)
    return {
        # In a large corpus, a hundred neighbours are often a hundred wordings of one mistake.
        "voters": min(max(len(sentences) // 40, 100), 1_000),
        "detail": 0.5 if describes else 0.0,
        "quotes": 24 if little and not has_facts else 0,  # one would keep another item's names
        "known_runs": 3 if little else 2,
        "follow": 3.0,
    } | (FOCUSED if focus else {})


def with_estimates(sections: Sections, exact: int, limit: int | None) -> Sections:
    """A recipe's `plus` gets a corpus of its own, all the text or `limit` sentences of it.

    The paper's methods keep theirs, and its exact features.
    """
    plus = sections["models"]["plus"]
    name = f"{plus['corpus']}-estimated"
    corpus = sections["corpora"][plus["corpus"]] | {"limit": limit, "exact": exact}
    training = plus.get("training", {}) | {"max_steps": STEPS * len(plus["languages"])}
    model = plus | {"corpus": name, "training": training}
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
