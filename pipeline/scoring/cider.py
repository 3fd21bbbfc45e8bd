"""pycocoevalcap's CIDEr-D on sparse arrays. Its own dictionaries take 2 GB for 50,000 items."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

LONGEST = 4  # words in an n-gram
SIGMA = 6.0  # of the penalty on a difference in length


def cider_scores(truth: Sequence[Sequence[str]], guesses: Sequence[str]) -> np.ndarray:
    """Each item's score. A sentence is its words, joined by spaces."""
    items = len(guesses)
    owner = np.repeat(np.arange(items), [len(texts) for texts in truth])  # [references]
    pooling = csr_array((np.ones(len(owner)), (owner, np.arange(len(owner)))))
    sentences = [*guesses, *(text for texts in truth for text in texts)]
    lengths = np.array([len(sentence.split()) for sentence in sentences])
    similarity = np.zeros(len(owner))
    for counts in _ngram_counts(sentences, lengths):
        frequency = ((pooling @ counts[items:]) > 0).sum(axis=0)  # items that have each n-gram
        counts.data *= (np.log(items) - np.log(frequency.clip(min=1)))[counts.indices]
        guess, reference = counts[owner], counts[items:]
        shared = (guess.minimum(reference) * reference).sum(axis=1)
        norms = np.sqrt((guess * guess).sum(axis=1) * (reference * reference).sum(axis=1))
        similarity += shared / np.where(norms, norms, 1)
    bigrams = (lengths - 1).clip(min=0)  # pycocoevalcap measures a sentence by these
    similarity *= np.exp(-((bigrams[owner] - bigrams[items:]) ** 2) / (2 * SIGMA**2))
    return 10 / LONGEST * np.bincount(owner, similarity) / np.bincount(owner)


def _ngram_counts(sentences: Sequence[str], lengths: np.ndarray) -> Iterator[csr_array]:
    """[sentences, distinct n-grams] for each n."""
    ids: dict[str, int] = {}
    words = np.fromiter(
        (ids.setdefault(word, len(ids)) for text in sentences for word in text.split()), np.int64
    )
    row = np.repeat(np.arange(len(sentences)), lengths)  # [words]
    ngrams = np.zeros_like(words)  # the id of the n-gram that starts at each word
    for n in range(LONGEST):
        last = words[n:]
        distinct, ngrams = np.unique(ngrams[: len(last)] * len(ids) + last, return_inverse=True)
        whole = row[: len(last)] == row[n:]  # it ends in the sentence where it starts
        cells = row[n:][whole], ngrams[whole]
        yield csr_array((np.ones(whole.sum()), cells), shape=(len(sentences), len(distinct)))
