"""The Python interface: a model folder and its backbone, for captioning files and text."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, islice, tee
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from ..encoding.backbone import Backbone, load_backbone
from ..encoding.embed import provenance, unit_vectors
from ..encoding.embed_media import embed_files
from ..encoding.embed_text import embed_sentences
from ..encoding.features import MEDIA_PREPROCESSING, require_same_backbone
from ..errors import UserError, warn
from ..languages import fits_script
from ..methods.interface import Candidate
from ..models.model import Model, load_model
from ..reading.pixels import Pixels, read_pixels
from ..reading.rows import clean
from .corrections import Correction, Corrections
from .locate import model_folder
from .options import Options, Steering, checked
from .precedents import PrecedentStore
from .result import Caption, TextCaption, Unmet, Unreadable
from .steps import BATCH, Prediction, Steps

FilePath = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Embedded:
    """A picture or video as its features. It can be captioned many times without being read."""

    path: str
    hash: str  # of the file; "" for a picture in memory
    vectors: np.ndarray  # [frames, width]


Media = FilePath | Pixels | Embedded


class Captioner:
    def __init__(self, model: Model, backbone: Backbone) -> None:
        require_same_backbone({"the model": model.backbone, "the backbone": provenance(backbone)})
        model.check_preprocessing(MEDIA_PREPROCESSING)
        self._model, self._backbone = model, backbone
        self._precedents = PrecedentStore(backbone, model.vocabulary.facts)

    @classmethod
    def load(
        cls, folder: FilePath, *, backbone: str | None = None, revision: str | None = None
    ) -> "Captioner":
        """From a folder, or from a Hugging Face repository, `owner/name`, at a `revision`.

        `backbone` says where a backbone that was trained with from a local folder is now.
        """
        model = load_model(model_folder(folder, revision))
        made_with = model.backbone
        return cls(
            model,
            load_backbone(backbone or made_with.name, made_with.revision, model.source or "en"),
        )

    @property
    def languages(self) -> list[str]:
        """The languages that the model writes. The first is the default."""
        return self._model.languages

    @property
    def source(self) -> str | None:
        """The language that `caption_text` reads. None for a model trained on pairs alone."""
        return self._model.source

    @property
    def facts(self) -> list[str]:
        """The columns that the model was trained with as facts."""
        return self._model.vocabulary.facts.columns

    def caption(
        self,
        paths: Media | Iterable[Media],
        lang: str | None = None,
        *,
        frames: int = 8,
        **options: Unpack[Options],
    ) -> list[Caption | Unreadable]:
        """One result per file, PIL image or array, in order. A bad one does not stop the rest."""
        return list(self.stream(paths, lang, frames=frames, **options))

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
        self,
        paths: Media | Iterable[Media],
        lang: str | None = None,
        *,
        frames: int = 8,
        **options: Unpack[Options],
    ) -> Iterator[Caption | Unreadable]:
        """As `caption`, but takes the inputs and yields the results batch by batch."""
        lang = self._model.choose_language(lang)
        found = self._predict(paths, lang, frames, checked(options, self.facts))
        return (p if isinstance(p, Unreadable) else _caption(name, lang, p) for name, p in found)

    def candidates(
        self,
        paths: Media | Iterable[Media],
        lang: str | None = None,
        *,
        frames: int = 8,
        **options: Unpack[Options],
    ) -> list[list[Candidate] | Unreadable]:
        """For each input, the captions that were chosen among, with their scores, best first."""
        lang = self._model.choose_language(lang)
        found = self._predict(paths, lang, frames, checked(options, self.facts))
        return [p if isinstance(p, Unreadable) else _candidates(p) for _, p in found]

    def embed(
        self, paths: Media | Iterable[Media], *, frames: int = 8
    ) -> Iterator[Embedded | Unreadable]:
        """Each input's features, which the other methods take in its place."""
        given = [paths] if isinstance(paths, str | os.PathLike | Pixels | Embedded) else paths
        numbered: Iterable[tuple[int, Any]] = enumerate(given)
        for held, run in groupby(numbered, lambda pair: isinstance(pair[1], Pixels | Embedded)):
            if held:
                yield from (self._embed_held(f"<picture {n}>", item) for n, item in run)
                continue
            names, ahead = tee(os.fspath(path) for _, path in run)
            files = embed_files(self._backbone, map(Path, ahead), frames)
            for name, file in zip(names, files, strict=True):
                if file.vectors is None:
                    yield Unreadable(name, str(file.error))
                else:
                    yield Embedded(name, file.hash, file.vectors)

    @cached_property
    def _steps(self) -> Steps:
        return Steps(self._model, self._backbone.hardware)

    @cached_property
    def _text_steps(self) -> Steps:
        model = replace(self._model, method=self._model.method.for_text())
        return Steps(model, self._backbone.hardware)

    def _predict(
        self, paths: Media | Iterable[Media], lang: str, frames: int, steering: Steering
    ) -> Iterator[tuple[str, Prediction | Correction | Unreadable]]:
        embedded, corrections = self.embed(paths, frames=frames), steering.corrections
        precedents = None
        if corrections:
            rows = corrections.latest(lang, self.languages[0])
            precedents = self._precedents.precedents(rows, lang, frames)
        while batch := list(islice(embedded, BATCH)):
            settled = [self._settled(item, lang, corrections) for item in batch]
            todo = [item for item in settled if isinstance(item, Embedded)]
            requests = [steering.request_for(item.path) for item in todo]
            items = [item.vectors for item in todo]
            found = iter(self._steps.predict(items, lang, requests, precedents))
            for item, outcome in zip(batch, settled, strict=True):
                p = next(found) if isinstance(outcome, Embedded) else outcome
                fault = p.fault if isinstance(p, Prediction) else None
                yield item.path, Unmet(item.path, fault) if fault else p

    def _settled(
        self, item: Embedded | Unreadable, lang: str, corrections: Corrections | None
    ) -> Embedded | Correction | Unreadable:
        """The item's correction, or else the item."""
        if isinstance(item, Unreadable) or not corrections:
            return item
        found = corrections.find(item.path, item.hash, lang, self.languages[0])
        if not found and corrections.is_outdated(item.path, item.hash):
            warn(
                f"{item.path} has changed since it was corrected, and is captioned anew. "
                "To keep the correction, clear its `hash` cell."
            )
        return found or item

    def _embed_held(self, name: str, item: Pixels | Embedded) -> Embedded | Unreadable:
        if isinstance(item, Embedded):
            return item
        try:
            inputs = self._backbone.prepare([read_pixels(item)])
        except UserError as error:
            return Unreadable(name, str(error))
        return Embedded(name, "", unit_vectors(self._backbone.encode_images(inputs)))


def _caption(path: str, lang: str, p: Prediction | Correction) -> Caption:
    if isinstance(p, Correction):
        return Caption(path, lang, p.caption, [], [], None, certainty=1.0, corrected=True)
    doubt = p.certainty, p.doubtful_words, p.alternatives
    return Caption(path, lang, p.caption, p.concepts, p.nearest, p.confidence, *doubt)


def _candidates(p: Prediction | Correction) -> list[Candidate]:
    return [Candidate(p.caption, 0.0)] if isinstance(p, Correction) else p.candidates
