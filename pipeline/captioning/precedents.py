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
        self._pictures: dict[str, np.ndarray] = {}  # [d] by hash
        self._lost: set[str] = set()  # hashes that were warned of; the cache may yet get them
        self._templates: dict[tuple[str, str], str] = {}  # by language and caption

    def precedents(
        self, rows: Sequence[Correction], lang: str, frames: int
    ) -> dict[str, Precedents]:
        self._fetch([row for row in rows if row.hash and row.hash not in self._pictures], frames)
        seen = [(row.caption, p) for row in rows if (p := self._pictures.get(row.hash)) is not None]
        if not seen:
            return {}
        new = [caption for caption, _ in seen if (lang, caption) not in self._templates]
        for caption, template in zip(new, self._facts.templates(new, lang), strict=True):
            self._templates[lang, caption] = template
        pictures = torch.from_numpy(np.stack([picture for _, picture in seen])).float()
        captions = [self._templates[lang, caption] for caption, _ in seen]
        return {lang: Precedents(F.normalize(pictures, dim=-1), captions)}

    def _fetch(self, rows: Sequence[Correction], frames: int) -> None:
        """From the file or, where that is gone, from the embedding cache."""
        if not rows:
            return
        new = [row for row in rows if row.hash not in self._lost]
        files = embed_files(self._backbone, [row.file for row in new if row.file], frames)
        found = {file.hash: file.vectors for file in files if file.vectors is not None}
        found |= cached_media(self._backbone, [r.hash for r in rows if r.hash not in found], frames)
        self._pictures |= {digest: vectors.mean(axis=0) for digest, vectors in found.items()}
        if lost := {row.hash: row.image for row in new if row.hash not in found}:
            self._lost.update(lost)
            warn(
                f"{len(lost):,} corrected pictures are missing, changed or unreadable, so similar "
                f"ones learn nothing from them: {some_of([*lost.values()])}."
            )
