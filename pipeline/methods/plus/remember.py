"""Building the memory of `plus`, from a corpus and from the pairs that it is fine-tuned on."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from ...encoding.index import BLOCK
from ...languages import tidy
from ...sampling import spread
from ...text.words import plain_words
from ..interface import TrainingText
from .bank import Bank
from .memory import Memory, contrast

WORDS = 6_000  # for each language; the regression's cost is cubic in this
RIDGE = 3.0
PROBES = 256  # sentences that the typical contrast is measured on


def remember_corpus(text: TrainingText) -> Memory:
    rows = list(text.rows)
    if text.index is None:
        return remember(Bank(text.features[rows]), text.sentences)
    codes, basis = torch.from_numpy(text.index.codes[rows]), torch.from_numpy(text.index.basis)
    return remember(Bank(codes, basis), text.sentences)


def remember(
    bank: Bank, sentences: Mapping[str, Sequence[str]], typical: float | None = None
) -> Memory:
    """`sentences[lang][i]` describes row i of the bank, or is blank.

    `typical` is the contrast of a typical sentence, where that is already known.
    """
    texts = {lang: [tidy(text, lang) for text in lines] for lang, lines in sentences.items()}
    fitted = {lang: _word_vectors(bank, lines, lang) for lang, lines in texts.items()}
    return Memory(
        bank,
        texts,
        {lang: words for lang, (words, _) in fitted.items()},
        {lang: vectors for lang, (_, vectors) in fitted.items()},
        _typical_contrast(bank) if typical is None else typical,
    )


def with_pairs(memory: Memory, seen: Tensor, captions: Mapping[str, list[list[str]]]) -> Memory:
    """Each caption joins the memory under its item's projected feature, a row of seen [items, d].

    Otherwise the consensus would vote down whatever the pairs teach and the corpus lacks.
    """
    added = [
        (row, lang, text)
        for lang, items in captions.items()
        for row, texts in enumerate(items)
        for text in texts
    ]
    blank = [""] * len(memory.bank)
    sentences = {
        lang: memory.sentences.get(lang, blank) + [t if of == lang else "" for _, of, t in added]
        for lang in [*memory.sentences, *captions]
    }
    bank = memory.bank.extended(seen[[row for row, _, _ in added]])
    return remember(bank, sentences, memory.contrast)


def _word_vectors(bank: Bank, texts: Sequence[str], lang: str) -> tuple[list[str], Tensor]:
    """Ridge regression of each sentence's centred feature on the set of its words."""
    rows = spread([row for row, text in enumerate(texts) if text])
    words, present = _common_words([texts[row] for row in rows], lang)
    # In blocks: all the features in float32 would be the peak of a large corpus's training.
    blocks = [slice(start, start + BLOCK) for start in range(0, len(rows) or 1, BLOCK)]
    sums = torch.stack([bank.vectors(rows[block]).sum(dim=0) for block in blocks])
    mean = sums.sum(dim=0) / len(rows)
    moments = torch.zeros(len(words), len(mean))
    for block in blocks:
        moments += torch.from_numpy(present[block].T @ (bank.vectors(rows[block]) - mean).numpy())
    gram = torch.from_numpy((present.T @ present).toarray())
    gram.diagonal().add_(RIDGE)
    vectors = torch.cholesky_solve(moments, torch.linalg.cholesky(gram))
    return words, vectors.half().contiguous()


def _common_words(texts: Sequence[str], lang: str) -> tuple[list[str], csr_array]:
    """The commonest, and a matrix [texts, words] with a 1 where a text has one."""
    bags = [sorted(set(line.split())) for line in plain_words(texts, lang)]
    counts = Counter(word for bag in bags for word in bag)
    column = {word: index for index, (word, _) in enumerate(counts.most_common(WORDS))}
    cells = [(row, column[word]) for row, bag in enumerate(bags) for word in bag if word in column]
    places = np.array(cells, dtype=int).reshape(-1, 2).T
    ones = np.ones(len(cells), np.float32)
    return list(column), csr_array((ones, tuple(places)), (len(texts), len(column)))


def _typical_contrast(bank: Bank) -> float:
    rows = torch.linspace(0, len(bank) - 1, min(PROBES, len(bank))).long().tolist()
    found = []
    for probes in bank.vectors(rows).split(64):
        similarities = bank.scan(probes[:, None], 1.0)[1]
        # A picture has no twin in the corpus, so a probe and its repeats must not count as near.
        twins = similarities >= 0.999 * similarities.amax(dim=1, keepdim=True)
        found.append(contrast(similarities.where(~twins, similarities.mean(dim=1, keepdim=True))))
    return float(torch.cat(found).mean())
