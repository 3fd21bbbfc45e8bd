"""Builders of params.yaml's entries, for recipes, studies and a user's own data alike."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

from .. import layout
from ..entries import NO_FILE
from ..languages import primary

Entry = dict[str, Any]
Sections = dict[str, Entry]


def joined(parts: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """At every depth, a later part's keys go over an earlier one's. No part is changed."""
    whole: dict[str, Any] = {}
    for part in parts:
        for key, value in part.items():
            whole[key] = joined([whole.get(key) or {}, value]) if isinstance(value, dict) else value
    return whole


def bert_for(languages: Sequence[str]) -> str:
    english = set(map(primary, languages)) == {"en"}
    return "google-bert/bert-base-" + ("uncased" if english else "multilingual-cased")


def dataset_entry(media: str, ids: str, **options: Any) -> Entry:
    return {"media": media, "ids": ids, "frames": 8, **options}


def concepts_entry(corpus: str, kind: str = "noun", count: int = 1000) -> Entry:
    text = {"template": "{concept}", "parser": "en_core_web_sm"}
    return {"corpus": corpus, "kind": kind, "count": count} | text


def text_model(corpus: str, concepts: str, method: str, languages: Sequence[str]) -> Entry:
    entry = {"corpus": corpus, "concepts": concepts, "method": method}
    return entry | {"vocabulary": bert_for(languages), "languages": list(languages)}


def plus_model(corpus: str, languages: Sequence[str]) -> Sections:
    """`plus` has no prompts, so its concepts are none, and need no parser."""
    entry = text_model(corpus, "none", "plus", languages) | {"vocabulary": "learnt"}
    return {"concepts": {"none": concepts_entry(corpus, count=0)}, "models": {"plus": entry}}


def paired_model(pairs: str, **options: Any) -> Entry:
    return {"pairs": pairs, "start": NO_FILE, "vocabulary": None, "validation": NO_FILE} | options


def keeper(pairs: str, start: str) -> Entry:
    """A paired model that is the model `start`, and keeps the pairs without fine-tuning."""
    return paired_model(pairs, start=layout.model(start).as_posix(), training={"epochs": 0})


def evaluations(models: Iterable[str], references: Entry, suffix: str = "") -> Sections:
    """Each model against each entry of `references`, as `<model>-<lang><suffix>`."""
    entries = {}
    for model, (name, entry) in product(models, references.items()):
        test = {"dataset": entry["dataset"], "lang": entry["lang"], "references": name}
        entries[f"{model}-{entry['lang']}{suffix}"] = {
            "model": model,
            **test,
            "output": "predictions",
        }
    return {"references": references, "evaluations": entries}
