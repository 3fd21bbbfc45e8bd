"""A warning about a corpus that the backbone reads badly."""

from ..errors import warn
from ..languages import primary
from .backbone import Backbone

# English tokenizers have 32,000 to 50,000 pieces, and multilingual ones about 250,000.
MULTILINGUAL = 100_000


def check_fit(backbone: Backbone, lang: str) -> None:
    if primary(lang) != "en" and backbone.vocabulary_size < MULTILINGUAL:
        warn(
            f"The corpus's source is {lang}, and {backbone.name} seems to read English only. "
            "Use a multilingual backbone, such as google/siglip2-base-patch16-224."
        )
