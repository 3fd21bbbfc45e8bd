"""The Python interface: a model folder and its backbone, for captioning files and text."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import groupby, islice, tee
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from ..encoding.backbone import Backbone, unit_vectors
from ..encoding.embed_media import embed_files
from ..encoding.embed_text import embed_sentences
from ..encoding.features import MEDIA_PREPROCESSING, require_same_backbone
from ..errors import UserError, warn
from ..hardware import batch_scale
from ..languages import fits_script
from ..methods.interface import Candidate, Method, Precedents
from ..models.model import Model, load_model
from ..reading.media import Pixels, read_pixels
from ..reading.named_files import FilePath
from ..reading.rows import clean
from .cells import certain, decided, is_blank, row_of
from .corrections import Correction, Corrections
from .locate import model_folder
from .options import Options, Steering
from .precedents import PrecedentStore
from .request import Request
from .result import Caption, TextCaption, Unmet, Unreadable
from .steps import BATCH, Ranked, Steps, require


@dataclass(frozen=True, eq=False)
class Embedded:
    """A picture or video as its features. It can be captioned many times without being read."""

    path: str
    hash: str  # of the file; "" for a picture in memory
    vectors: np.ndarray  # [frames, width]


Media = FilePath | Pixels | Embedded
Inputs = Media | Iterable[Media]
Result = Ranked | Unreadable


class Captioner:
    def __init__(self, model: Model, backbone: Backbone) -> None:
        require_same_backbone({"the model": model.backbone, "the backbone": backbone.provenance})
        model.check_preprocessing(MEDIA_PREPROCESSING)
        self._model, self._backbone = model, backbone
        self.languages = model.languages  # that it writes; the first is the default
        self.source = model.source  # that `caption_text` reads; None if trained on pairs alone
        self.facts = model.vocabulary.facts.columns  # that it was trained with as facts
        self.lists = model.method.columns  # the columns that it fills, as the writers take them
        self._precedents = PrecedentStore(backbone, model.vocabulary.facts, self.lists)

    @classmethod
    def load(
        cls, folder: FilePath, *, backbone: str | None = None, revision: str | None = None
    ) -> "Captioner":
        """From a folder, or from a Hugging Face repository, `owner/name`, at a `revision`.

        `backbone` says where a backbone that was trained with from a local folder is now.
        """
        model = load_model(model_folder(folder, revision))
        return cls(model, model.load_backbone(backbone))

    @property
    def columns(self) -> dict[str, list[str]]:
        """The values of each column that it fills, keywords too, the commonest first."""
        return {name: self.lists.values(name) for name in self.lists.cells}

    def caption(
        self, paths: Inputs, lang: str | None = None, **options: Unpack[Options]
    ) -> list[Caption | Unreadable]:
        """One result per file, PIL image or array, in order. A bad one does not stop the rest."""
        return list(self.stream(paths, lang, **options))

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
        results = self._text_steps.predict(features.per_item(), lang)
        found = {text: require(x, text) for text, x in zip(features.ids, results, strict=True)}
        return [TextCaption(t, lang, found[t].caption, found[t].concepts) for t in texts]

    def stream(
        self, paths: Inputs, lang: str | None = None, **options: Unpack[Options]
    ) -> Iterator[Caption | Unreadable]:
        """As `caption`, but takes the inputs and yields the results batch by batch."""
        steering = Steering(options, self.facts, self.lists)
        found = self._predict(paths, self._model.choose_language(lang), steering)
        return (x if isinstance(x, Unreadable) else _if_certain(x, steering.level) for x in found)

    def candidates(
        self, paths: Inputs, lang: str | None = None, **options: Unpack[Options]
    ) -> list[list[Candidate] | Unreadable]:
        """For each input, the captions that were chosen among, with their scores, best first."""
        steering = Steering(options, self.facts, self.lists)
        found = self._predict(paths, self._model.choose_language(lang), steering)
        return [x if isinstance(x, Unreadable) else x.candidates for x in found]

    def embed(self, paths: Inputs, *, frames: int = 8) -> Iterator[Embedded | Unreadable]:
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
        return Steps(self._model, self._backbone.hardware, self._backbone)

    @cached_property
    def _text_steps(self) -> Steps:
        """A sentence's feature has no gap to cross, and so needs no method."""
        model = replace(self._model, method=Method(self._model.method.settings))
        return Steps(model, self._backbone.hardware, self._backbone)

    def _predict(self, paths: Inputs, lang: str, steering: Steering) -> Iterator[Result]:
        if steering.table and not steering.table.files and isinstance(paths, list | tuple):
            files = [path for path in paths if isinstance(path, str | os.PathLike)]
            steering.table = replace(steering.table, files=files)
        rows = steering.corrections.latest(lang, self.languages[0])
        precedents = self._precedents.precedents(rows, lang, steering.frames, steering.table)
        embedded = self.embed(paths, frames=steering.frames)
        while batch := list(islice(embedded, BATCH * batch_scale(self._backbone.hardware.device))):
            items = [item for item in batch if isinstance(item, Embedded)]
            found = self._batch(items, lang, steering, precedents)
            yield from (item if isinstance(item, Unreadable) else found[item] for item in batch)

    def _batch(
        self, items: list[Embedded], lang: str, steering: Steering, known: dict[str, Precedents]
    ) -> dict[Embedded, Result]:
        asked, fixed = {}, {}
        for item in items:
            request = steering.request_for(item.path)
            if row := self._correction(item, request, lang, steering.corrections):
                fixed[item], own = row, row_of(row.values, self.lists)
                request = Request(request.facts, row={**request.row, **own})
            if self.lists.cells or not row:  # a corrected one only for the rest of its row
                asked[item] = request
        results = self._steps.predict([x.vectors for x in asked], lang, [*asked.values()], known)
        found: dict[Embedded, Result] = dict(zip(asked, results, strict=True))
        for item, row in fixed.items():
            whole = decided(row.result(item.path, lang), row.values, found.get(item), self.lists)
            found[item] = Ranked(**vars(whole), candidates=[Candidate(row.caption, 0.0)])
        return found

    def _correction(
        self, item: Embedded, request: Request, lang: str, corrections: Corrections
    ) -> Correction | None:
        row = corrections.find(item.path, item.hash, lang, self.languages[0])
        if not row and corrections.is_outdated(item.path, item.hash):
            advice = "To keep the correction, clear its `hash` cell."
            warn(f"{item.path} has changed since it was corrected, and is captioned anew. {advice}")
        # Two products may share a photograph. The other's caption is then only a precedent.
        if not row or not request.facts or row in corrections.rows_named(item.path):
            return row
        return row if self._model.vocabulary.facts.agree(row.caption, lang, request.facts) else None

    def _embed_held(self, name: str, item: Pixels | Embedded) -> Embedded | Unreadable:
        if isinstance(item, Embedded):
            return item
        try:
            inputs = self._backbone.prepare([read_pixels(item)])
        except UserError as error:
            return Unreadable(name, str(error))
        return Embedded(name, "", unit_vectors(self._backbone.encode_images(inputs)))


def _if_certain(ranked: Ranked, level: float | None) -> Caption | Unmet:
    if is_blank(shown := certain(ranked, level)):
        return Unmet(ranked.path, f"left for review: certainty {ranked.certainty} is below {level}")
    return Caption(**{field.name: getattr(shown, field.name) for field in fields(Caption)})
