"""The methods, behind the one interface of `interface.py`, and how each is found by its name."""

import pkgutil
from importlib import import_module
from types import ModuleType

from ..errors import UserError
from ..settings import MethodSettings
from .interface import Method, Reranker

BUILT_IN = ("paper", "plus")


def method_class(settings: MethodSettings) -> type[Method]:
    """A method's module names its class `METHOD`."""
    kind = settings.chosen_kind
    if kind in BUILT_IN:
        return import_module(f".{kind}", __name__).METHOD
    return _added_module("custom", kind).METHOD


def reranker(name: str) -> Reranker:
    return _added_module("rerankers", name).score


def _added_module(folder: str, name: str) -> ModuleType:
    # The name may come from a stranger's model, so it only ever chooses among these files.
    package = import_module(f".{folder}", __name__)
    if name not in [module.name for module in pkgutil.iter_modules(package.__path__)]:
        raise UserError(
            f"This code has no pipeline/methods/{folder}/{name}.py. Check the name, "
            "or use the model inside the project that has that file."
        )
    return import_module(f".{name}", package.__name__)
