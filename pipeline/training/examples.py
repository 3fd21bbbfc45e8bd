"""Training examples, and batches of one language and like length."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..errors import UserError, warn
from ..settings import LONGEST
from ..text.vocabulary import END, Vocabulary

IGNORE = -100  # a target that the loss passes over
POOL = 20  # batches sorted together: enough to save padding, few enough to stay random


@dataclass(frozen=True)
class Examples:
    """Every caption of one language."""

    lang: int  # its row in the language embedding
    rows: Tensor  # [examples]: the row of each one's input feature
    tokens: Tensor  # [examples, longest + 1]: the caption, END, then IGNORE
    ids: Tensor  # the language's token ids, ascending

    def batch(self, chosen: Tensor) -> tuple[Tensor, Tensor]:
        """The decoder's input tokens, and its targets as positions in `ids`."""
        tokens = self.tokens[chosen].long()
        tokens = tokens[:, : int((tokens != IGNORE).sum(dim=1).max())].contiguous()
        inputs = tokens.roll(1, dims=1).clamp(min=END)
        inputs[:, 0] = END
        return inputs, torch.searchsorted(self.ids, tokens).masked_fill(tokens == IGNORE, IGNORE)


def language_examples(
    vocabulary: Vocabulary, lang: str, captions: Iterable[tuple[int, str]], limit: int
) -> Examples:
    """`captions` pairs a feature's row with its text. Blank ones are passed over."""
    rows, texts = zip(*((row, text) for row, text in captions if text), strict=True)
    # A sentence is learnt whole or not at all: its start alone would teach captions that break off.
    every = [[*tokens, END] for tokens in vocabulary.encode(texts, lang)]
    kept = [number for number, tokens in enumerate(every) if len(tokens) <= limit + 1]
    if len(kept) < len(every):
        fault = (
            f"{len(every) - len(kept):,} of {len(every):,} {lang} texts have over {limit} tokens"
        )
        advice = "Split them into sentences" + ", or raise training.max_length" * (limit < LONGEST)
        if 2 * len(kept) < len(every):
            raise UserError(f"{fault}, which is too long to learn. {advice}.")
        warn(f"{fault}, and the decoder does not learn from them. {advice}.")
    encoded = [every[number] for number in kept]
    lengths = np.array([*map(len, encoded)])
    padded = np.full((len(encoded), lengths.max()), IGNORE, np.int32)
    padded[np.arange(lengths.max()) < lengths[:, None]] = np.concatenate(encoded)
    return Examples(
        list(vocabulary.languages).index(lang),
        torch.tensor(rows)[kept],
        torch.from_numpy(padded),
        torch.tensor(vocabulary.languages[lang]),
    )


def shuffled_batches(examples: Sequence[Examples], size: int) -> list[tuple[int, Tensor]]:
    """One epoch: each batch's place in `examples`, and the numbers of its examples there."""
    batches = []
    for lang, language in enumerate(examples):
        parts = language.tokens.split(10_000)
        lengths = torch.cat([(part != IGNORE).sum(dim=1) for part in parts])
        for pool in torch.randperm(len(lengths)).split(size * POOL):
            ordered = pool[lengths[pool].argsort(stable=True)]
            batches += [(lang, chosen) for chosen in ordered.split(size)]
    return [batches[i] for i in torch.randperm(len(batches)).tolist()]
