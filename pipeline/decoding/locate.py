"""A model's folder: the user's own, or a copy of a Hugging Face repository."""

import os
import re
from pathlib import Path

from .. import storage
from ..hub import commit_of, hub_file


def model_folder(name: str | os.PathLike[str], revision: str | None) -> Path:
    # A slip in `models/plus` must not fetch a stranger's model of that name.
    repository = isinstance(name, str) and re.fullmatch(r"(\w[\w.-]*)/\w[\w.-]*", name)
    if not repository or Path(repository[1]).exists():
        return Path(name)
    config = hub_file(repository[0], "config.json", revision)
    files = ["vocabulary.json", "model.safetensors"]
    # Before any weights are fetched, as they may be those of quite another kind of model.
    if storage.load(config, "model").get("method", {}).get("memory"):
        files += ["memory.json", "memory.safetensors"]
    for file in files:
        hub_file(repository[0], file, commit_of(config))
    return config.parent
