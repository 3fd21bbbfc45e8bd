"""The files and folders that a project reads and no stage writes."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import layout
from .entries import NO_FILE

PRETRAINED = ("backbone", "parser", "vocabulary")  # each a folder, or a name to download
# The stages that read what lies outside: each one's section, and its entries' keys for paths.
READERS = {
    "corpus": ("corpora", "path", "without", "terms"),
    "translate": ("translations", "input", "folder"),
    "vocabulary": ("models", "vocabulary"),
    "concepts": ("concepts", "parser"),
    "embed_concepts": ("concepts", "backbone"),
    "embed_captions": ("corpora", "backbone"),
    "dataset": ("datasets", "media", "ids"),
    "references": ("references", "path"),
    "embed_media": ("datasets", "media", "backbone"),
    "pairs": ("pairs", "path"),
    "vocabulary_pairs": ("paired_models", "start", "vocabulary"),
    "train_pairs": ("paired_models", "start"),
    "thumbnails": ("datasets", "media"),
    "embed_references": ("maps", "backbone"),
}


def relative_path(path: Path, project: Path = Path()) -> str:
    """So that the two can be moved together. Windows has none to another drive."""
    same_drive = path.absolute().drive == project.absolute().drive
    return Path(os.path.relpath(path, project) if same_drive else path).as_posix()


def raw_inputs(content: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """The section, the entry and the key of each such path in params.yaml."""
    content = defaultdict(dict, content)
    written = {Path(NO_FILE), *_written(content)}
    places = {(section, key) for section, *keys in READERS.values() for key in keys}
    for section, key in sorted(places):
        for name, entry in content[section].items():
            if key not in PRETRAINED and entry.get(key) and Path(entry[key]) not in written:
                yield section, name, key


def _written(content: dict[str, Any]) -> Iterator[Path]:
    """The stages' outputs that a path in params.yaml can sensibly name."""
    yield from map(layout.samples, content["samples"])
    yield from map(layout.source, content["corpora"])
    yield from map(layout.targets, content["corpora"])
    yield from (Path(entry["output"]) for entry in content["translations"].values())
    for section in ("models", "adapted_models", "paired_models"):
        yield from map(layout.model, content[section])
    yield from map(layout.untranslated, content["evaluations"])
    yield from map(layout.predictions, content["evaluations"])
