"""A model's folder: the user's own, or a copy of a Hugging Face repository."""

import os
import re
from pathlib import Path

from .. import storage
from ..hub import commit_of, hub_file
from ..methods import method_class
from ..settings import MethodSettings


def model_folder(name: str | os.PathLike[str], revision: str | None) -> Path:
    # A slip in `models/plus` must not fetch a stranger's model of that name.
    repository = isinstance(name, str) and re.fullmatch(r"(\w[\w.-]*)/\w[\w.-]*", name)
    if not repository or Path(repository[1]).exists():
        return Path(name)
    config = hub_file(repository[0], "config.json", revision)
    # Before any weights are fetched, as they may be those of quite another kind of model.
    settings = MethodSettings.model_construct(**storage.load(config, "model").get("method", {}))
    for file in ("vocabulary.json", "model.safetensors", *method_class(settings, None).files):
        hub_file(repository[0], file, commit_of(config))
    return config.parent
