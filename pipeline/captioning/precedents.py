"""Corrections as a method learns from them: the pictures' features, beside their captions."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch.nn import functional as F

from ..encoding.backbone import Backbone
from ..encoding.embed_media import cached_media, embed_files
from ..errors import some_of, warn
from ..methods.interface import Precedents
from ..text.facts import Facts
from ..text.row import Columns
from .cells import row_of
from .corrections import Correction
from .facts_table import FactsTable


class PrecedentStore:
    """It remembers each picture and caption, so that one more correction costs one more row."""

    def __init__(self, backbone: Backbone, facts: Facts, lists: Columns) -> None:
        self._backbone, self._facts, self._lists = backbone, facts, lists
        self._pictures: dict[str, np.ndarray] = {}  # [d] by hash
        self._lost: set[str] = set()  # hashes that were warned of; the cache may yet get them
        self._template = cache(self._with_slots)

    def precedents(
        self, rows: Sequence[Correction], lang: str, frames: int, table: FactsTable | None
    ) -> dict[str, Precedents]:
        """`table` tells which words of a caption are its own picture's facts."""
        self._fetch([row for row in rows if row.hash and row.hash not in self._pictures], frames)
        if not (seen := [row for row in rows if row.hash in self._pictures]):
            return {}
        pictures = torch.from_numpy(np.stack([self._pictures[row.hash] for row in seen])).float()
        captions, values = [], []
        for row in seen:
            facts = table.of(row.file or row.image) if table else {}
            captions.append(self._template(row.caption, lang, *facts.items()))
            if self._lists.cells:
                given = table.row(row.file or row.image, self._lists) if table else {}
                values.append({**given, **row_of(row.values, self._lists)})
        return {lang: Precedents(F.normalize(pictures, dim=-1), captions, values)}

    def _with_slots(self, caption: str, lang: str, *facts: tuple[str, str]) -> str:
        cells = {name: [dict(facts).get(name, "")] for name in self._facts.columns}
        return self._facts.templates([caption], lang, cells)[0]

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
