"""The entries of params.yaml that take one corpus to its models and their evaluations."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..languages import primary

Sections = dict[str, dict[str, Any]]

ENGLISH_BERT = "google-bert/bert-base-uncased"
MULTILINGUAL_BERT = "google-bert/bert-base-multilingual-cased"


def dataset_entry(media: str, ids: str, **options: Any) -> dict[str, Any]:
    return {"media": media, "ids": ids, "frames": 8, **options}


def experiment_entries(
    name: str,
    corpus: dict[str, Any],
    methods: Sequence[str],
    languages: Sequence[str],
    dataset: dict[str, Any] | None,
    references: Mapping[str, str],
) -> Sections:
    """One model per method. `references` gives a path for each language that is evaluated."""
    concepts = {
        "corpus": name,
        "count": 1000 if primary(corpus["source"]) == "en" else 0,
        "template": "{concept}",
        "parser": "en_core_web_sm",
    }
    vocabulary = ENGLISH_BERT if set(map(primary, languages)) == {"en"} else MULTILINGUAL_BERT
    encoding = {"encoding": corpus["encoding"]} if "encoding" in corpus else {}
    return {
        "corpora": {name: corpus},
        "concepts": {name: concepts},
        "models": {
            method: {
                "corpus": name,
                "concepts": name,
                "method": method,
                "vocabulary": vocabulary,
                "languages": list(languages),
            }
            for method in methods
        },
        "datasets": {"test": dataset} if dataset else {},
        "references": {
            f"test-{lang}": {"dataset": "test", "lang": lang, "path": path} | encoding
            for lang, path in references.items()
        },
        "evaluations": {
            f"{method}-{lang}": {
                "model": method,
                "dataset": "test",
                "lang": lang,
                "references": f"test-{lang}",
            }
            for method in methods
            for lang in references
        },
    }
