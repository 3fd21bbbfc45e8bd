"""The Python interface: a model folder and its backbone, for captioning files and text."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, islice, tee
from pathlib import Path
from typing import Any

import numpy as np

from ..encoding.backbone import Backbone, load_backbone
from ..encoding.embed import provenance, unit_vectors
from ..encoding.embed_media import embed_files
from ..encoding.embed_text import embed_sentences
from ..encoding.features import MEDIA_PREPROCESSING, require_same_backbone
from ..errors import UserError
from ..languages import fits_script
from ..methods.interface import Candidate
from ..models.model import Model, load_model
from ..reading.pixels import Pixels, read_pixels
from ..reading.rows import clean
from .locate import model_folder
from .steps import BATCH, Prediction, Steps

FilePath = str | os.PathLike[str]
Media = FilePath | Pixels


@dataclass(frozen=True)
class Caption:
    path: str  # for a picture in memory, its place among the inputs, as in `<picture 0>`
    lang: str
    caption: str
    concepts: list[str]  # the prompts, nearest first; empty for a model without prompts
    nearest: list[str]  # training sentences, nearest first; empty for `paper`
    confidence: float | None  # from 0 to 1, or None for `paper`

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
        model.check_preprocessing(MEDIA_PREPROCESSING)
        self._model, self._backbone = model, backbone

    @classmethod
    def load(
        cls, folder: FilePath, *, backbone: str | None = None, revision: str | None = None
    ) -> "Captioner":
        """From a folder, or from a Hugging Face repository, `owner/name`, at a `revision`.

        `backbone` says where a backbone that was trained with from a local folder is now.
        """
        model = load_model(model_folder(folder, revision))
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
        self, paths: Media | Iterable[Media], lang: str | None = None, *, frames: int = 8
    ) -> list[Caption | Unreadable]:
        """One result per file, PIL image or array, in order. A bad one does not stop the rest."""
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
        found = self._text_steps.predict(features.per_item(), lang)
        by_text = dict(zip(features.ids, found, strict=True))
        return [TextCaption(t, lang, by_text[t].caption, by_text[t].concepts) for t in texts]

    def stream(
        self, paths: Media | Iterable[Media], lang: str | None = None, *, frames: int = 8
    ) -> Iterator[Caption | Unreadable]:
        """As `caption`, but takes the inputs and yields the results batch by batch."""
        lang = self._model.choose_language(lang)
        for name, p in self._predict(paths, lang, frames):
            if isinstance(p, Unreadable):
                yield p
            else:
                yield Caption(name, lang, p.caption, p.concepts, p.nearest, p.confidence)

    def candidates(
        self, paths: Media | Iterable[Media], lang: str | None = None, *, frames: int = 8
    ) -> list[list[Candidate] | Unreadable]:
        """For each input, the captions that were chosen among, with their scores, best first."""
        found = self._predict(paths, self._model.choose_language(lang), frames)
        return [p if isinstance(p, Unreadable) else p.candidates for _, p in found]

    @cached_property
    def _steps(self) -> Steps:
        return Steps(self._model, self._backbone.hardware)

    @cached_property
    def _text_steps(self) -> Steps:
        model = replace(self._model, method=self._model.method.for_text())
        return Steps(model, self._backbone.hardware)

    def _predict(
        self, paths: Media | Iterable[Media], lang: str, frames: int
    ) -> Iterator[tuple[str, Prediction | Unreadable]]:
        given = [paths] if isinstance(paths, str | os.PathLike | Pixels) else paths
        embedded = self._embed(given, frames)
        while batch := list(islice(embedded, BATCH)):
            items = [vectors for _, vectors in batch if not isinstance(vectors, str)]
            found = iter(self._steps.predict(items, lang))
            for name, vectors in batch:
                yield name, Unreadable(name, vectors) if isinstance(vectors, str) else next(found)

    def _embed(self, given: Iterable[Any], frames: int) -> Iterator[tuple[str, np.ndarray | str]]:
        """Each input's name, and its [frames, width] or why it has none."""
        for held, run in groupby(enumerate(given), lambda pair: isinstance(pair[1], Pixels)):
            if held:
                yield from ((f"<picture {n}>", self._embed_pixels(pixels)) for n, pixels in run)
                continue
            names, ahead = tee(os.fspath(path) for _, path in run)
            files = embed_files(self._backbone, map(Path, ahead), frames)
            for name, file in zip(names, files, strict=True):
                yield name, str(file.error) if file.vectors is None else file.vectors

    def _embed_pixels(self, pixels: Pixels) -> np.ndarray | str:
        try:
            picture = read_pixels(pixels)
        except UserError as error:
            return str(error)
        return unit_vectors(self._backbone.encode_images(self._backbone.prepare([picture])))
