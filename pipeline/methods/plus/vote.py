"""How `plus` scores its candidates: the voters' consensus, and the evidence for their words."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...languages import letters
from ...sampling import spread
from ...settings import Decoding
from ...text.words import plain_words
from ..interface import Candidate
from .consensus import Consensus
from .memory import Memory
from .recall import Recalled


class Vote:
    """For one language of a memory."""

    def __init__(self, memory: Memory, lang: str) -> None:
        known = [*filter(None, memory.sentences[lang])]
        self._known = set(map(letters, known))
        self._consensus = Consensus([*filter(None, plain_words(spread(known), lang))])
        self._rows = {word: row for row, word in enumerate(memory.words[lang])}
        self._vectors = memory.word_vectors[lang].float()

    def score(
        self, candidates: Sequence[Candidate], recalled: Recalled, decoding: Decoding
    ) -> list[Candidate]:
        captions = plain_words([candidate.caption for candidate in candidates], recalled.lang)
        voters = plain_words(recalled.voters, recalled.lang)
        agreement = self._consensus.agreement(captions, voters) @ recalled.weights.numpy()
        scored = []
        for candidate, words, votes in zip(candidates, captions, agreement, strict=True):
            copied = letters(candidate.caption) in self._known
            scores = {
                "consensus": float(np.log(votes + 1e-9)),
                "evidence": decoding.evidence * self._evidence(words, recalled),
                "likelihood": decoding.likelihood * candidate.likelihood,
                "copy": -decoding.copy_penalty if copied else 0.0,
            }
            # Neither the vote nor the evidence counts a made-up or doubled word against a caption.
            sound = self._consensus.is_sound(words)
            scored.append(replace(candidate, scores=scores, sound=sound, copied=copied))
        return scored

    def _evidence(self, words: str, recalled: Recalled) -> float:
        """An estimate of the backbone's similarity to the picture, without its text tower."""
        rows = sorted(self._rows[word] for word in self._rows.keys() & words.split())
        return float(self._vectors[rows].sum(dim=0) @ recalled.picture)
