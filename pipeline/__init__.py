"""Train an image and video captioner from text alone."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .captioning.captioner import Caption, Captioner, TextCaption, Unreadable
    from .errors import UserError
    from .methods.interface import Candidate

# A project's copy of the code keeps the number of the release that it came from.
__version__ = "0.2.0"
__all__ = ["Candidate", "Caption", "Captioner", "TextCaption", "Unreadable", "UserError"]


def __getattr__(name: str) -> Any:
    # Late, so that `multicap --help` and the light stages never wait for torch.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    homes = {"Candidate": ".methods.interface", "UserError": ".errors"}
    return getattr(import_module(homes.get(name, ".captioning.captioner"), __name__), name)
