"""The interface to a frozen vision-language model, and what is asked of any such model."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
from PIL.Image import Image
from torch import Tensor
from torch.nn import functional as F

from ..errors import UserError, warn
from ..hardware import Hardware
from ..hub import OPEN_CLIP_PREFIX
from ..languages import primary
from .features import Provenance

# English tokenizers have 32,000 to 50,000 pieces, and multilingual ones about 250,000.
MULTILINGUAL = 100_000


class Backbone(Protocol):
    """Towers load on first use, so work that is wholly cached loads no weights."""

    provenance: Provenance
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


def check_fit(backbone: Backbone, lang: str) -> None:
    if primary(lang) != "en" and backbone.vocabulary_size < MULTILINGUAL:
        warn(
            f"The corpus's source is {lang}, and {backbone.provenance.name} seems to read English "
            "only. Use a multilingual backbone, such as google/siglip2-base-patch16-224."
        )


def unit_vectors(raw: Tensor) -> np.ndarray:
    vectors = F.normalize(raw.float(), dim=-1)
    if not vectors.isfinite().all():  # the cache would keep them for good
        raise UserError("The backbone gave features that are not finite. Check its weights.")
    return vectors.half().cpu().numpy()
