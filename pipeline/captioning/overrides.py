"""A model under other decoding settings, with a warning for each that would change nothing."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..errors import warn
from ..models.model import Model

READ_BY_ALL = ("length_penalty", "min_length", "max_length", "rerank")


def with_decoding(model: Model, overrides: Mapping[str, Any], place: str) -> Model:
    """`place` names the overrides in params.yaml."""
    read = (*model.method.decoding_keys, *READ_BY_ALL)
    for key in overrides:
        if key not in read:
            warn(f"{place}.{key} has no effect on this model, which reads: {', '.join(read)}.")
    decoding = model.decoding.but(overrides)
    if "max_length" in overrides:
        decoding.warn_of_unknown_languages(place)
    return replace(model, decoding=decoding)
