"""Warnings about a corpus that the backbone reads badly."""

from collections.abc import Sequence

from ..errors import warn
from ..languages import primary
from .backbone import Backbone

# English tokenizers have 32,000 to 50,000 pieces, and multilingual ones about 250,000.
MULTILINGUAL = 100_000


def check_fit(backbone: Backbone, sentences: Sequence[str], lang: str) -> None:
    if primary(lang) != "en" and backbone.vocabulary_size < MULTILINGUAL:
        warn(
            f"The corpus's source is {lang}, and {backbone.name} seems to read English only. "
            "Use a multilingual backbone, such as google/siglip2-base-patch16-224."
        )
    batches = (sentences[start : start + 1024] for start in range(0, len(sentences), 1024))
    if cut := sum(map(backbone.count_cut, batches)):
        warn(
            f"{cut:,} of {len(sentences):,} sentences are longer than the backbone's window, and "
            "are cut. If they hold several sentences, set the corpus's split_sentences to true."
        )
