"""The methods, behind the one interface of `interface.py`, and how each is found by its name."""

import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from ..errors import UserError
from ..settings import Decoding, MethodSettings
from ..storage import text_hash

if TYPE_CHECKING:
    from .interface import Candidate, Method, Scorer

BUILT_IN = ("paper", "plus")


def project_of(model: Path) -> Path | None:
    """The project whose files a model's folder may name: the one that has it in data/models."""
    folder = Path(os.path.abspath(model))
    return folder.parents[2] if folder.parent.match("data/models") else None


def method_class(settings: MethodSettings, project: Path | None = Path()) -> "type[Method]":
    """A method's module names its class `METHOD`."""
    kind = settings.chosen_kind
    if kind in BUILT_IN:
        return import_module(f".{kind}", __name__).METHOD
    return _own_module(project, "custom", kind).METHOD


def scorers_of(decoding: Decoding, project: Path | None) -> "dict[str, tuple[float, Scorer]]":
    """By name, each with its weight: the method's own, and then the project's re-rankers."""
    modules = {name: import_module(f".scorers.{name}", __name__) for name in decoding.scorers}
    modules |= {name: _own_module(project, "rerankers", name) for name in decoding.rerank}
    weights = decoding.scorers | decoding.rerank
    return {name: (weights[name], _scorer(module)) for name, module in modules.items()}


def _scorer(module: ModuleType) -> "Scorer":
    """A file has `batch_scores`, or `scores` for one picture, or `score` for one candidate."""

    def of_picture(candidates: "Sequence[Candidate]", condition: object) -> Sequence[float]:
        if candidates and hasattr(module, "scores"):
            return module.scores(candidates, condition)
        return [module.score(one, condition) for one in candidates]

    if hasattr(module, "batch_scores"):
        return module.batch_scores
    return lambda batch, seen: [of_picture(*pair) for pair in zip(batch, seen, strict=True)]


def _own_module(project: Path | None, folder: str, name: str) -> ModuleType:
    """A project's file, imported as a part of this package so that its relative imports work."""
    places = [os.path.abspath(project / "pipeline/methods" / folder)] if project else []
    # The name may come from a stranger's model, so it only ever chooses among these files.
    if name not in [module.name for module in pkgutil.iter_modules(places)]:
        raise UserError(
            f"The model needs pipeline/methods/{folder}/{name}.py. Check the name, "
            "or use the model in data/models of the project that has that file."
        )
    package = ModuleType(f"{__name__}.{folder}_{text_hash(places[0])[:8]}")
    package.__path__ = places
    sys.modules.setdefault(package.__name__, package)
    return import_module(f".{name}", package.__name__)
