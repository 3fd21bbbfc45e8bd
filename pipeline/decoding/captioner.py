"""The Python interface: a model folder and its backbone, for captioning files and text."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, tee
from pathlib import Path

from ..encoding.backbone import Backbone, load_backbone
from ..encoding.embed import provenance
from ..encoding.embed_media import embed_files
from ..encoding.embed_text import embed_sentences
from ..encoding.features import require_same_backbone
from ..errors import UserError
from ..languages import fits_script
from ..models.model import Model, load_model
from ..reading.rows import clean
from .predict import BATCH, predict

FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Caption:
    path: str
    lang: str
    caption: str
    concepts: list[str]  # the prompts, nearest first; empty for a model without prompts
    nearest: list[str]  # training sentences, nearest first; empty for a model without a memory
    confidence: float | None  # from 0 to 1, or None without a memory

    @property
    def doubtful(self) -> bool:
        """Whether the training text seems to have nothing like the picture."""
        return self.confidence is not None and self.confidence < 0.5


@dataclass(frozen=True)
class TextCaption:
    text: str  # the sentence that stood in for a picture
    lang: str
    caption: str
    concepts: list[str]


@dataclass(frozen=True)
class Unreadable:
    path: str
    error: str


class Captioner:
    def __init__(self, model: Model, backbone: Backbone) -> None:
        require_same_backbone({"the model": model.backbone, "the backbone": provenance(backbone)})
        self._model, self._backbone = model, backbone

    @classmethod
    def load(cls, folder: FilePath, *, backbone: str | None = None) -> "Captioner":
        """`backbone` says where a backbone that was trained with from a local folder is now."""
        model = load_model(Path(folder))
        return cls(model, load_backbone(backbone or model.backbone.name, model.backbone.revision))

    @property
    def languages(self) -> list[str]:
        """The languages that the model writes. The first is the default."""
        return self._model.languages

    @property
    def source(self) -> str | None:
        """The language that `caption_text` reads. None for a model trained on pairs alone."""
        return self._model.source

    def caption(
        self, paths: FilePath | Iterable[FilePath], lang: str | None = None, *, frames: int = 8
    ) -> list[Caption | Unreadable]:
        """One result per picture or video, in order. A bad file does not stop the others."""
        return list(self.stream(paths, lang, frames=frames))

    def caption_text(
        self, sentences: str | Iterable[str], lang: str | None = None
    ) -> list[TextCaption]:
        """Write each sentence, given in the language `source`, in `lang`.

        The model sees only the sentence's feature, so this keeps the gist and not the wording.
        """
        lang = self._model.choose_language(lang)
        if self.source is None:
            raise UserError("This model learnt from pictures alone, and cannot read text.")
        texts = [sentences] if isinstance(sentences, str) else list(sentences)
        if blank := [number for number, text in enumerate(texts, 1) if not clean(text)]:
            raise UserError(f"Sentence {blank[0]} is empty.")
        if not fits_script(texts, self.source):
            raise UserError("This model reads English, and the text is in another script.")
        if not texts:
            return []
        features = embed_sentences(self._backbone, {text: clean(text) for text in texts})
        model = replace(self._model, memory=None)  # a sentence's feature needs no projection
        found = predict(model, features.per_item(), lang, model.decoding, self._backbone.hardware)
        by_text = dict(zip(features.ids, found, strict=True))
        return [TextCaption(t, lang, by_text[t].caption, by_text[t].concepts) for t in texts]

    def stream(
        self, paths: FilePath | Iterable[FilePath], lang: str | None = None, *, frames: int = 8
    ) -> Iterator[Caption | Unreadable]:
        """As `caption`, but takes the paths and yields the results batch by batch."""
        lang = self._model.choose_language(lang)
        given = [paths] if isinstance(paths, str | os.PathLike) else paths
        names, ahead = tee(os.fspath(path) for path in given)
        embedded = zip(names, embed_files(self._backbone, map(Path, ahead), frames), strict=True)
        while batch := list(islice(embedded, BATCH)):
            items = [file.vectors for _, file in batch if file.vectors is not None]
            found = iter(
                predict(self._model, items, lang, self._model.decoding, self._backbone.hardware)
            )
            for name, file in batch:
                if file.error is not None:
                    yield Unreadable(name, file.error)
                else:
                    p = next(found)
                    yield Caption(name, lang, p.caption, p.concepts, p.nearest, p.confidence)
