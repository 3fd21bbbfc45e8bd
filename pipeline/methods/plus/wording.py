"""How one language of a memory words things: its sentences, its runs of words and their vectors."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import accumulate, chain
from statistics import fmean

import regex
import torch
from torch import Tensor
from torch.nn import functional as F

from ...languages import letters
from ...sampling import spread
from ...text.claims import ClaimReader
from ...text.connectors import connectors_of, tokens
from ...text.segment import SLOT_AND_ENDING, WORD
from ...text.vote import Votes
from ...text.words import plain_words
from .consensus import Consensus

SAMPLE = 3_000  # sentences that show a corpus's habits
TITLES, DESCRIPTIONS = 2.0, 8.0  # the panels of text that says all that matters, and a part of it


class Wording:
    def __init__(self, lang: str, sentences: Sequence[str], words: list[str], vectors: Tensor):
        """`vectors` [words, d] are what each word adds to the feature of a sentence."""
        written = [*filter(None, sentences)]
        self._letters = set(map(letters, written))
        self._plain = lru_cache(200_000)(lambda text: plain_words([text], lang)[0])
        sample = [*filter(None, self.plain(spread(written)))]
        self._runs = cache(lambda length: {run for line in sample for run in _runs(line, length)})
        self._rows, self._vectors = {word: row for row, word in enumerate(words)}, vectors.float()
        self.consensus, self._few = Consensus(sample), spread(written, SAMPLE)
        self.reader = ClaimReader(lang, connectors_of((tokens(s, lang) for s in self._few), lang))
        self.everyone = Votes.equal(self.reader, [self._few])
        # The more that sentences say, the more they differ in what they leave out.
        said = fmean([len(self.reader.read(text).words) for text in self._few] or [0])
        self.panel = min(max(said - TITLES, TITLES), DESCRIPTIONS)
        self.are_titles = said < TITLES + 3
        self.worth = 0.7 if self.are_titles else 0.55  # the probability from which a pair is said

    def plain(self, sentences: Iterable[str]) -> list[str]:
        return [*map(self._plain, sentences)]

    def has(self, sentence: str) -> bool:
        return letters(sentence) in self._letters

    def has_runs(self, sentence: str, length: int) -> bool:
        """Whether the corpus has each run of so many words. A sentence's ends count as words."""
        runs = _runs(self._plain(sentence), length)
        return self.has(sentence) or self._runs(length).issuperset(runs)

    def rare_forms(self, sentence: str) -> int:
        """How many of its words the corpus mostly has in another form, as `Tshirts`."""
        return len(self._rare_forms.intersection(self._plain(sentence).split()))

    def swaps(self, sentence: str) -> Iterator[str]:
        """The sentence with one word changed for a rival: one that has stood in the same place."""
        for _, word, _ in _places(sentence):
            for rival in sorted(self._rivals.get(word, ())):
                yield regex.sub(rf"\b{regex.escape(word)}\b", rival, sentence, count=1)

    @cached_property
    def _rare_forms(self) -> set[str]:
        counts = Counter(word for line in self.plain(self._few) for word in line.split())
        most = {self.reader.stem(word): n for word, n in reversed(counts.most_common())}
        stems = {word: self.reader.stem(word) for word in counts}
        return {word for word, stem in stems.items() if stem and 2 * counts[word] < most[stem]}

    @cached_property
    def _rivals(self) -> dict[str, set[str]]:
        """Words that have stood between the same two others, and never in one sentence."""
        between = defaultdict[tuple[str, str], set[str]](set)
        beside, rivals = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
        for places in map(_places, self._few):
            for before, word, after in places:
                between[before, after].add(word)
                beside[word].update(other for _, other, _ in places)
        for words in between.values():
            for word in words:
                rivals[word] |= words - beside[word]
        return rivals

    def sums(self, sentences: Iterable[str]) -> Tensor:
        """[sentences, d]: the sum of the vectors of each one's distinct words."""
        known = (self._rows.keys() & words.split() for words in self.plain(sentences))
        bags = [sorted(self._rows[word] for word in words) for words in known]
        rows = torch.tensor([*chain(*bags)], dtype=torch.long)
        starts = torch.tensor([0, *accumulate(map(len, bags))][:-1])
        return F.embedding_bag(rows, self._vectors, starts, mode="sum")


def _places(sentence: str) -> list[tuple[str, str, str]]:
    """Each word as it is written, between its neighbours. Slots and marks are no neighbours."""
    words = ["", *WORD.findall(SLOT_AND_ENDING.sub("", sentence)), ""]
    return list(zip(words, words[1:], words[2:], strict=False))


def _runs(sentence: str, length: int) -> list[tuple[str, ...]]:
    words = ["", *sentence.split(), ""]
    return [tuple(words[i : i + length]) for i in range(max(len(words) - length, 0) + 1)]
