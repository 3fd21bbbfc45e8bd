"""Train an image and video captioner from text alone."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .decoding.captioner import Caption, Captioner, TextCaption, Unreadable
    from .errors import UserError

__all__ = ["Caption", "Captioner", "TextCaption", "Unreadable", "UserError"]


def __getattr__(name: str) -> Any:
    # Late, so that `multicap --help` and the light stages never wait for torch.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = ".errors" if name == "UserError" else ".decoding.captioner"
    return getattr(import_module(module, __name__), name)
