"""Corrections as a method learns from them: the pictures' features, beside their captions."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional as F

from ..encoding.backbone import Backbone
from ..encoding.embed_media import cached_media, embed_files
from ..errors import some_of, warn
from ..methods.interface import Precedents
from ..text.facts import Facts
from .corrections import Correction


class PrecedentStore:
    """It remembers each picture and caption, so that one more correction costs one more row."""

    def __init__(self, backbone: Backbone, facts: Facts) -> None:
        self._backbone, self._facts = backbone, facts
        self._pictures: dict[str, np.ndarray | None] = {}  # [d] by hash; None if missing
        self._templates: dict[tuple[str, str], str] = {}  # by language and caption

    def _remember(self, hash: str, vectors: np.ndarray) -> None:
        self._pictures[hash] = vectors.mean(axis=0)

    def precedents(self, rows: Sequence[Correction], lang: str, frames: int) -> Precedents | None:
        self._fetch([row for row in rows if row.hash and row.hash not in self._pictures], frames)
        seen = [(row.caption, p) for row in rows if (p := self._pictures.get(row.hash)) is not None]
        if not seen:
            return None
        new = [caption for caption, _ in seen if (lang, caption) not in self._templates]
        for caption, template in zip(new, self._facts.templates(new, lang), strict=True):
            self._templates[lang, caption] = template
        pictures = torch.from_numpy(np.stack([picture for _, picture in seen])).float()
        captions = [self._templates[lang, caption] for caption, _ in seen]
        return Precedents(F.normalize(pictures, dim=-1), captions)

    def _fetch(self, rows: Sequence[Correction], frames: int) -> None:
        """From the embedding cache or, where it lacks a picture, from the file."""
        if not rows:
            return
        self._pictures |= dict.fromkeys(row.hash for row in rows)
        for digest, vectors in cached_media(self._backbone, [r.hash for r in rows], frames).items():
            self._remember(digest, vectors)
        files = [row.file for row in rows if row.file and self._pictures[row.hash] is None]
        for found in embed_files(self._backbone, files, frames):
            if found.vectors is not None:
                self._remember(found.hash, found.vectors)
        if lost := [row.image for row in rows if self._pictures[row.hash] is None]:
            warn(
                f"{len(lost):,} corrected pictures are missing, changed or unreadable, so similar "
                f"ones learn nothing from them: {some_of(lost)}."
            )
