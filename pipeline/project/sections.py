"""Builders of params.yaml's entries, for recipes, studies and a user's own data alike."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..entries import NO_FILE, MapParams, ReportParams, ThumbnailParams
from ..languages import primary

Entry = dict[str, Any]
Sections = dict[str, Entry]

ENGLISH_BERT = "google-bert/bert-base-uncased"
MULTILINGUAL_BERT = "google-bert/bert-base-multilingual-cased"


def joined(parts: Iterable[Sections]) -> Sections:
    """Section by section, a later part's keys go over an earlier one's."""
    whole: Sections = {}
    for part in parts:
        for section, values in part.items():
            whole[section] = whole.get(section, {}) | values
    return whole


def bert_for(languages: Sequence[str]) -> str:
    return ENGLISH_BERT if set(map(primary, languages)) == {"en"} else MULTILINGUAL_BERT


def dataset_entry(media: str, ids: str, **options: Any) -> Entry:
    return {"media": media, "ids": ids, "frames": 8, **options}


def concepts_entry(corpus: str, kind: str = "noun", count: int = 1000) -> Entry:
    text = {"template": "{concept}", "parser": "en_core_web_sm"}
    return {"corpus": corpus, "kind": kind, "count": count} | text


def model_entry(corpus: str, concepts: str, method: str, languages: Sequence[str]) -> Entry:
    entry = {"corpus": corpus, "concepts": concepts, "method": method}
    return entry | {"vocabulary": bert_for(languages), "languages": list(languages)}


def plus_model(corpus: str, languages: Sequence[str]) -> Sections:
    """`plus` has no prompts, so its concepts are none, and need no parser."""
    entry = model_entry(corpus, "none", "plus", languages) | {"vocabulary": "learnt"}
    return {"concepts": {"none": concepts_entry(corpus, count=0)}, "models": {"plus": entry}}


def paired_model_entry(pairs: str, **options: Any) -> Entry:
    return {"pairs": pairs, "start": NO_FILE, "vocabulary": None, "validation": NO_FILE} | options


def translation_entry(files: tuple[str, str], languages: tuple[str, str], **model: str) -> Entry:
    """`model` is the translator's `name` or its `folder`."""
    entry = {"input": files[0], "output": files[1], "source": languages[0], "target": languages[1]}
    return entry | {"name": None, "folder": NO_FILE} | model


def evaluations(
    models: Iterable[str], references: Mapping[str, Entry], suffix: str = ""
) -> Sections:
    """Each model against each entry of `references`, as `<model>-<lang><suffix>`."""
    entries = {
        f"{model}-{entry['lang']}{suffix}": {
            "model": model,
            "dataset": entry["dataset"],
            "lang": entry["lang"],
            "references": name,
            "output": "predictions",
        }
        for model in models
        for name, entry in references.items()
    }
    return {"references": dict(references), "evaluations": entries}


def report_entries(content: Sections) -> Sections:
    """For a whole params.yaml: show each evaluated data set, and map it where that can be done."""
    datasets = dict.fromkeys(entry["dataset"] for entry in content["evaluations"].values())
    sources = {entry["source"] for entry in content["corpora"].values()}
    readable: dict[str, str] = {}
    for name, entry in content["references"].items():
        if entry["dataset"] in datasets and entry["lang"] in sources and entry["path"] != NO_FILE:
            readable.setdefault(entry["dataset"], name)
    trained = content["models"] or content["evaluations"]
    return {
        "thumbnails": {name: ThumbnailParams().model_dump() for name in datasets},
        "maps": {name: MapParams().model_dump() for name in readable.values()},
        "reports": {"index": ReportParams().model_dump()} if trained else {},
    }
