"""The methods, behind the one interface of `interface.py`, and how each is found by its name."""

import os
import pkgutil
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

from ..errors import UserError
from ..settings import MethodSettings
from ..storage import text_hash
from .interface import Method, Reranker

BUILT_IN = ("paper", "plus")


def project_of(model: Path) -> Path | None:
    """The project whose files a model's folder may name: the one that has it in data/models."""
    folder = Path(os.path.abspath(model))
    return folder.parents[2] if folder.parent.match("data/models") else None


def method_class(settings: MethodSettings, project: Path | None = Path()) -> type[Method]:
    """A method's module names its class `METHOD`."""
    kind = settings.chosen_kind
    if kind in BUILT_IN:
        return import_module(f".{kind}", __name__).METHOD
    return _own_module(project, "custom", kind).METHOD


def reranker(name: str, project: Path | None) -> Reranker:
    return _own_module(project, "rerankers", name).score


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
