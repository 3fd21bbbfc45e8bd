"""Train an image and video captioner from text alone."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .captioning.captioner import Captioner, Embedded
    from .captioning.corrections import Correction, Corrections
    from .captioning.facts_table import FactsTable, read_facts
    from .captioning.result import Caption, TextCaption, Unmet, Unreadable
    from .errors import UserError
    from .methods.interface import Candidate
    from .text.row import Keyword, Value
    from .writing.corrections_file import read_corrections

__version__ = "0.3.0"
__all__ = [
    "Candidate",
    "Caption",
    "Captioner",
    "Correction",
    "Corrections",
    "Embedded",
    "FactsTable",
    "Keyword",
    "TextCaption",
    "Unmet",
    "Unreadable",
    "UserError",
    "Value",
    "read_corrections",
    "read_facts",
]


def __getattr__(name: str) -> Any:
    # Late, so that `multicap --help` and the light stages never wait for torch.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    homes = "errors", "captioning.result", "writing.corrections_file", "captioning.facts_table"
    modules = (import_module(f".{home}", __name__) for home in (*homes, "captioning.captioner"))
    return next(getattr(module, name) for module in modules if hasattr(module, name))
