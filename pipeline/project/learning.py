"""What `--exact` and `--unlabelled` make of a project's sections, a recipe's or a user's own."""

from pathlib import Path

from ..entries import NO_FILE
from .sections import Sections, dataset_entry, joined

EXACT = 4_000  # sentences of a user's corpus: about six minutes on two cores
STEPS = 2_000  # of training, for each language: about as long again
TEXT_ONLY = "text-only"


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
