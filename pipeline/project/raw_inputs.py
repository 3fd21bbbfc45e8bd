"""The files and folders that a project reads and no stage writes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import layout
from ..params import NO_FILE

PATH_KEYS = {"corpora": ("path",), "datasets": ("media", "ids"), "references": ("path",)}


def raw_inputs(content: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], str]]:
    """For each path in params.yaml: its dotted name, the entry that holds it, and its key."""
    written = {layout.samples(name) for name in content["samples"]} | {Path(NO_FILE)}
    for section, keys in PATH_KEYS.items():
        for name, entry in content[section].items():
            for key in keys:
                if Path(entry[key]) not in written:
                    yield f"{section}.{name}.{key}", entry, key
