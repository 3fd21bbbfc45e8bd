"""How `plus` scores its candidates: the voters' consensus, and the evidence for their words."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...languages import letters
from ...sampling import spread
from ...settings import Decoding
from ...text.segment import SLOT
from ...text.words import plain_words
from ..interface import Candidate
from .consensus import Consensus
from .memory import Memory
from .recall import Recalled

NEW_RUN = 10.0  # the loss for a run of words that the corpus lacks; more than votes differ by


class Vote:
    """For one language of a memory."""

    def __init__(self, memory: Memory, lang: str) -> None:
        known = [*filter(None, memory.sentences[lang])]
        self._memory = memory
        self._known = set(map(letters, known))
        sample = list(dict.fromkeys(spread(known)))
        self._lang, self._words = lang, dict(zip(sample, plain_words(sample, lang), strict=True))
        self._consensus = Consensus([*filter(None, map(self._words.get, spread(known)))])
        self._rows = {word: row for row, word in enumerate(memory.words[lang])}
        self._vectors = memory.word_vectors[lang].float()

    def score(
        self, candidates: Sequence[Candidate], recalled: Recalled, decoding: Decoding
    ) -> list[Candidate]:
        captions = self._plain([candidate.caption for candidate in candidates])
        voters = self._plain(recalled.voters)
        by_voter, detail = self._consensus.compare(captions, voters, recalled.weights.numpy())
        agreement = by_voter @ recalled.weights.numpy()
        # An estimate of the backbone's similarity to the picture, without its text tower.
        evidence = (self._sums(captions) @ recalled.picture).tolist()
        scored = []
        for row, (candidate, words) in enumerate(zip(candidates, captions, strict=True)):
            known = letters(candidate.caption) in self._known
            copied = known and not SLOT.search(candidate.caption)  # its values make it new
            scores = {
                "consensus": float(np.log(agreement[row] + 1e-9)),
                "evidence": decoding.evidence * evidence[row],
                "likelihood": decoding.likelihood * candidate.likelihood,
                "copy": -decoding.copy_penalty if copied else 0.0,
            }
            if decoding.detail:
                scores["detail"] = decoding.detail * float(detail[row])
            users = candidate.caption in recalled.precedents
            if not (known or users or self._consensus.has_runs(words, decoding.known_runs)):
                scores["new_run"] = -NEW_RUN
            # Neither the vote nor the evidence counts a made-up or doubled word against a caption.
            # The user's own wording is sound, unless a new word in it might be a fact's value.
            sound = self._consensus.is_sound(words) or (users and not self._memory.values)
            scored.append(replace(candidate, scores=scores, sound=sound, copied=copied))
        return scored

    def meanings(self, sentences: Sequence[str]) -> Tensor:
        """Unit vectors [sentences, d]. All languages' lie in one space, the backbone's."""
        return F.normalize(self._sums(self._plain(sentences)), dim=-1)

    def agreement(self, ours: str, theirs: str) -> float:
        return float(self._consensus.agreement(self._plain([ours]), self._plain([theirs]))[0, 0])

    def features(self, sentences: Sequence[str]) -> Tensor:
        """Estimates of their unit features, [sentences, d]."""
        return F.normalize(self._memory.centre + self._sums(self._plain(sentences)), dim=-1)

    def following(
        self, candidates: Sequence[Candidate], meaning: Tensor, weight: float
    ) -> list[Candidate]:
        """With a term for saying what the caption in another language says."""
        cosines = self.meanings([candidate.caption for candidate in candidates]) @ meaning
        return [
            replace(candidate, scores=candidate.scores | {"follow": weight * cosine})
            for candidate, cosine in zip(candidates, cosines.tolist(), strict=True)
        ]

    def _plain(self, sentences: Sequence[str]) -> list[str]:
        return [self._words.get(text) or plain_words([text], self._lang)[0] for text in sentences]

    def _sums(self, sentences: Sequence[str]) -> Tensor:
        """[sentences, d]: the sum of the vectors of each one's distinct words."""
        bags = [sorted(self._rows[w] for w in self._rows.keys() & s.split()) for s in sentences]
        rows = torch.tensor([*chain(*bags)], dtype=torch.long)
        starts = torch.tensor([0, *accumulate(map(len, bags))][:-1])
        return F.embedding_bag(rows, self._vectors, starts, mode="sum")
