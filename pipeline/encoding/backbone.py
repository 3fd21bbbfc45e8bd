"""The interface to a frozen vision-language model, and the loader that picks its library."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from PIL.Image import Image
from torch import Tensor

from ..hardware import Hardware
from ..hub import OPEN_CLIP_PREFIX


class Backbone(Protocol):
    """Towers load on first use, so work that is wholly cached loads no weights."""

    name: str
    identity: str  # changes whenever the weights or their preprocessing do
    revision: str | None  # the hub commit, where there is one
    hardware: Hardware
    told_language: str | None  # the sentences' language, where their vectors depend on knowing it

    @property
    def vocabulary_size(self) -> int:
        """The number of pieces that its tokenizer has."""

    @property
    def pads_left(self) -> bool:
        """Whether its tokenizer would, if it were not told to pad on the right."""

    def fits(self, sentences: Sequence[str]) -> list[bool]:
        """Whether each is within the text tower's window."""

    def encode_text(self, sentences: Sequence[str]) -> Tensor:
        """[sentences, width], of one window each. `embed_text` reads all, and normalizes."""

    def prepare(self, images: Sequence[Image]) -> Mapping[str, Tensor]:
        """The image tower's inputs. It runs in several threads, while the tower computes."""

    def encode_images(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """[images, width], not normalized."""


def load_backbone(name: str, revision: str | None = None, lang: str = "en") -> Backbone:
    """`name` is a hub name or folder for transformers, or `open_clip:` and a name of open_clip.

    `lang` is the language of the sentences that it will read.
    """
    if name.startswith(OPEN_CLIP_PREFIX):
        from .backbone_open_clip import OpenClipBackbone

        return OpenClipBackbone(name, revision, lang)
    from .backbone_transformers import TransformersBackbone

    return TransformersBackbone(name, revision)
