"""The files and folders that a project reads and no stage writes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import layout
from ..entries import NO_FILE

PATH_KEYS = {
    "corpora": ("path", "without"),
    "translations": ("input", "folder"),
    "datasets": ("media", "ids"),
    "references": ("path",),
    "pairs": ("path",),
    "paired_models": ("start",),
}


def raw_inputs(content: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """The section, the entry and the key of each such path in params.yaml."""
    written = {Path(NO_FILE), *_written(content)}
    for section, keys in PATH_KEYS.items():
        for name, entry in content[section].items():
            for key in keys:
                if entry.get(key) and Path(entry[key]) not in written:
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
