"""Building the memory of `plus`, from a corpus and from the pairs that it is fine-tuned on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.sparse import csr_array, hstack
from torch import Tensor
from torch.nn import functional as F

from ...encoding.index import BLOCK
from ...languages import tidy
from ...sampling import spread
from ...text.segment import SLOT, SLOTS
from ...text.words import plain_words
from ..interface import Precedents, TrainingText
from .bank import Bank
from .confidence import calibrate, contrast
from .memory import Memory
from .values import Values, numbered

WORDS = 6_000  # for each language; the regression's cost is cubic in this
RIDGE = 3.0
VALUES = 2_000  # of facts, the commonest, that get a vector
VALUES_RIDGE = 1.0
PROBES = 256  # sentences that the typical contrast is measured on


def remember_corpus(text: TrainingText) -> Memory:
    rows = list(text.rows)
    if text.index is None:
        bank = Bank(text.features[rows])
    else:
        bank = Bank(torch.from_numpy(text.index.codes[rows]), torch.from_numpy(text.index.basis))
    bank, values = _without_values(bank, text) if text.cells else (bank, None)
    memory = replace(
        remember(bank, text.sentences, text.backbone), values=values, columns=text.columns
    )
    if not text.nouns:
        return memory
    nouns = torch.from_numpy(text.nouns.vectors).float()
    return replace(memory, nouns=[*map(str, text.nouns.ids)], noun_features=nouns)


def remember(bank: Bank, sentences: Mapping[str, Sequence[str]], backbone: str = "") -> Memory:
    """`sentences[lang][i]` describes row i of the bank, or is blank."""
    texts = {lang: [tidy(text, lang) for text in lines] for lang, lines in sentences.items()}
    fitted = {lang: _word_vectors(bank, lines, lang) for lang, lines in texts.items()}
    words = {lang: words for lang, (words, _) in fitted.items()}
    vectors = {lang: vectors for lang, (_, vectors) in fitted.items()}
    return Memory(bank, texts, words, vectors, calibrate(bank, backbone, _typical_contrast(bank)))


def with_pairs(memory: Memory, pairs: Mapping[str, Precedents], temperature: float) -> Memory:
    """The pictures are kept. In a new language, their captions become the sentences too."""
    known = {lang: own.joined(memory.pairs.get(lang)) for lang, own in pairs.items()}
    memory = replace(memory, pairs=memory.pairs | known)
    for lang in [lang for lang in pairs if lang not in memory.sentences]:
        captions, batches = pairs[lang].captions, pairs[lang].pictures[:, None].split(64)
        seen = torch.cat([memory.bank.scan(part, temperature)[0][:, 0] for part in batches])
        sentences = {of: [*texts, *[""] * len(captions)] for of, texts in memory.sentences.items()}
        sentences[lang] = [*[""] * len(memory.bank), *captions]
        grown = remember(memory.bank.extended(seen), sentences)
        parts = {key: getattr(grown, key) for key in ("bank", "sentences", "words", "word_vectors")}
        values = memory.values and memory.values.extended(len(captions))
        memory = replace(memory, **parts, values=values)
    return memory


def _without_values(bank: Bank, text: TrainingText) -> tuple[Bank, Values]:
    """The values are fitted together with the words, or a brand would stand for what it sells."""
    names, cells = numbered(text.cells)
    lang, texts = next(iter(text.sentences.items()))
    rows, count = spread(list(range(len(bank)))), min(len(names), VALUES)
    # A value that no sentence states adds nothing to a feature.
    slots = set(SLOT.findall("".join(texts)))
    unstated = [
        column for column, slot in zip(text.cells, SLOTS, strict=False) if slot not in slots
    ]
    in_text = torch.tensor([column not in unstated for column in text.cells])
    fitted = cells.where((cells < count) & in_text, -1)
    held = (fitted[rows] >= 0).nonzero()
    places = held[:, 0].numpy(), fitted[rows][held[:, 0], held[:, 1]].numpy()
    stated = csr_array((np.ones(len(held), np.float32), places), (len(rows), count))
    words = _common_words([texts[row] for row in rows], lang)[1]
    vectors = _ridge(bank, rows, hstack([stated, words], "csr"), VALUES_RIDGE)[:count]
    padded = F.pad(vectors, (0, 0, 0, 1))  # the row -1 is for blank cells
    empty, parts, lengths = replace(bank, features=bank.features[:0]), [], []
    for block in torch.arange(len(bank)).split(BLOCK):
        rest = bank.vectors(block.tolist()) - padded[fitted[block]].sum(dim=1)
        parts.append(empty.extended(F.normalize(rest, dim=-1)).features)
        lengths.append(rest.norm(dim=-1))
    length = float(torch.cat(lengths).mean())
    values = Values([*text.cells], names, cells, vectors.half(), length, unstated)
    return replace(bank, features=torch.cat(parts)), values


def _word_vectors(bank: Bank, texts: Sequence[str], lang: str) -> tuple[list[str], Tensor]:
    """Ridge regression of each sentence's centred feature on the set of its words."""
    rows = spread([row for row, text in enumerate(texts) if text])
    words, present = _common_words([texts[row] for row in rows], lang)
    return words, _ridge(bank, rows, present, RIDGE).half().contiguous()


def _ridge(bank: Bank, rows: list[int], present: csr_array, penalty: float) -> Tensor:
    """[terms, d], for the centred features of `rows` and their terms, [rows, terms]."""
    # In blocks: all the features in float32 would be the peak of a large corpus's training.
    blocks = [slice(start, start + BLOCK) for start in range(0, len(rows) or 1, BLOCK)]
    sums = torch.stack([bank.vectors(rows[block]).sum(dim=0) for block in blocks])
    mean = sums.sum(dim=0) / len(rows)
    moments = torch.zeros(present.shape[1], len(mean))
    for block in blocks:
        moments += torch.from_numpy(present[block].T @ (bank.vectors(rows[block]) - mean).numpy())
    gram = torch.from_numpy((present.T @ present).toarray())
    gram.diagonal().add_(penalty)
    return torch.cholesky_solve(moments, torch.linalg.cholesky(gram)).contiguous()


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
