"""Benchmarks, from their files as distributed. A recipe only gives sections of params.yaml."""

from collections.abc import Callable
from typing import Any

from .entries import Sections, dataset_entry, experiment_entries

SIZES: dict[str, Sections] = {
    # For a CPU, on the starter's backbone.
    "small": {
        "methods": {"paper": {"prompts": 16, "neighbours": 5, "noise": 0.05}},
        "decoder": {"layers": 3, "width": 256, "heads": 4, "feedforward": 512, "dropout": 0.1},
        "training": {"epochs": 4, "batch_size": 64, "learning_rate": 1e-3, "schedule": "linear"},
    },
    "paper": {
        "backbone": {"name": "open_clip:ViT-B-16-quickgelu:openai", "revision": None},
        "methods": {"paper": {"prompts": 16, "neighbours": 5, "noise": 0.01}},
        "decoder": {"layers": 6, "width": 512, "heads": 8, "feedforward": 2048, "dropout": 0.1},
        "training": {"epochs": 10, "batch_size": 32, "learning_rate": 1e-4, "schedule": "constant"},
    },
}
PAPER_LENGTHS = {"decoding": {"max_length": {"default": 20, "zh": 30}}}


def flickr8k(data: str, small: bool) -> Sections:
    """English, and Chinese learnt from Baidu's translations and scored against people's."""
    english = "flickr8kenc.caption.txt"
    corpus = {
        "path": data,
        "source": "en",
        "files": {"en": english, "zh": "flickr8kzhb.caption.txt"},
        "ids": "flickr8ktrain.txt",
        "limit": 30_000 if small else None,
    }
    dataset = dataset_entry(f"{data}/images", f"{data}/flickr8ktest.txt")
    references = {"en": f"{data}/{english}", "zh": f"{data}/flickr8kzhmtest.captions.txt"}
    return _benchmark("flickr8k", corpus, dataset, references)


def msrvtt(data: str, small: bool) -> Sections:
    annotations = f"{data}/videodatainfo.json"
    corpus = {
        "path": annotations,
        "source": "en",
        "split": "train",
        "limit": 8_000 if small else None,
    }
    dataset = dataset_entry(f"{data}/videos", annotations, split="test")
    sections = _benchmark("msrvtt", corpus, dataset, {"en": annotations})
    # Embedding is the cost on a CPU, so the small size has fewer sentences and sees them oftener.
    return sections | {"training": {"epochs": 10}} if small else sections


def _benchmark(
    name: str, corpus: dict[str, Any], dataset: dict[str, Any], references: dict[str, str]
) -> Sections:
    methods, languages = ["paper", "base"], list(references)
    entries = experiment_entries(name, corpus, methods, languages, dataset, references)
    return entries | PAPER_LENGTHS


RECIPES: dict[str, Callable[[str, bool], Sections]] = {"flickr8k": flickr8k, "msrvtt": msrvtt}
