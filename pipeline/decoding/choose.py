"""How `plus` chooses among its candidates: consensus, times the evidence for their words."""

from collections.abc import Sequence

import numpy as np

from ..encoding.index import spread
from ..languages import letters
from ..models.memory import Memory
from ..scoring.words import plain_words
from .consensus import Consensus
from .recall import Recalled


class Chooser:
    """For one language of a memory."""

    def __init__(self, memory: Memory, lang: str) -> None:
        self._lang = lang
        known = [*filter(None, memory.sentences[lang])]
        self._known = set(map(letters, known))
        self._consensus = Consensus([*filter(None, plain_words(spread(known), lang))])
        self._rows = {word: row for row, word in enumerate(memory.words[lang])}
        self._vectors = memory.word_vectors[lang].float()

    def choose(
        self,
        candidates: Sequence[str],
        recalled: Recalled,
        evidence: float,
        copy_penalty: float = 0.0,
        priors: Sequence[float] | float = 0.0,
    ) -> str:
        """Candidates come likeliest first, and a tie goes to the earlier.

        `priors` are added to their scores.
        """
        own, voters = (plain_words(texts, self._lang) for texts in (candidates, recalled.sentences))
        votes = self._consensus.agreement(own, voters) @ recalled.weights.numpy()
        support = [self._evidence(words, recalled) for words in own]
        scores = np.log(votes + 1e-9) + evidence * np.array(support) + np.array(priors)
        scores -= copy_penalty * np.array([*map(self.is_copy, candidates)])
        # Neither the vote nor the evidence counts a made-up or doubled word against a caption.
        sound = [row for row, words in enumerate(own) if self._consensus.is_sound(words)]
        return candidates[max(sound or range(len(own)), key=scores.__getitem__)]

    def is_copy(self, caption: str) -> bool:
        """Whether a training sentence has the same text, case, spaces and punctuation aside."""
        return letters(caption) in self._known

    def _evidence(self, words: str, recalled: Recalled) -> float:
        """An estimate of the backbone's similarity to the picture, without its text tower."""
        rows = sorted(self._rows[word] for word in self._rows.keys() & words.split())
        return float(self._vectors[rows].sum(dim=0) @ recalled.picture)
