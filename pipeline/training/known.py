"""Pairs as a method learns from them."""

import torch
from torch import Tensor

from ..encoding.pairs import Pairs
from ..methods.interface import Known, Precedents, pooled
from ..text.vocabulary import Vocabulary


def known_pairs(pairs: Pairs, vocabulary: Vocabulary) -> Known:
    pictures = pooled_pictures(pairs)
    by_language = {
        lang: Precedents(
            pictures[[row for row, texts in enumerate(items) for _ in texts]],
            vocabulary.facts.templates(pairs.texts[lang], lang),
            [row for row, texts in zip(pairs.rows, items, strict=False) for _ in texts],
        )
        for lang, items in pairs.captions.items()
    }
    return Known(pairs=by_language)


def pooled_pictures(pairs: Pairs) -> Tensor:
    """[items, d]."""
    return torch.cat([pooled(torch.tensor(x[None]).float()) for x in pairs.features.per_item()])
