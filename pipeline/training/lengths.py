"""Length limits taken from the text itself, so that one default serves every script."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..sampling import spread
from ..settings import LONGEST, Decoding
from ..text.vocabulary import Vocabulary


def corpus_limits(
    decoding: Decoding,
    vocabulary: Vocabulary,
    texts: Mapping[str, Sequence[str]],
    earlier: Decoding | None = None,
) -> Decoding:
    """From the 1st to the 99th percentile of the lengths, and no narrower than `earlier`."""
    least, most = (earlier.min_length, dict(earlier.max_length)) if earlier else (LONGEST, {})
    for lang, sentences in texts.items():
        lengths = [len(ids) for ids in vocabulary.encode(spread([*filter(None, sentences)]), lang)]
        low, high = np.percentile(lengths, [1, 99], method="nearest").tolist()
        least, most[lang] = min(least, low), min(max(high, most.get(lang, 0)), LONGEST)
    return decoding.but({"min_length": least, "max_length": most | {"default": max(most.values())}})
