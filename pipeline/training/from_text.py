"""Text-only training: S → P → T, with the sentence's own feature standing in for a picture's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from .. import storage
from ..encoding.features import Features, load_features, require_same_backbone
from ..errors import UserError
from ..hardware import detect_hardware
from ..methods.interface import Method
from ..models.kinds import AnyDecoder, make_decoder
from ..models.prompts import nearest_concepts
from ..settings import LONGEST, Architecture, MethodSettings, Training
from ..text.facts import Cells
from ..text.row import Columns
from ..text.vocabulary import Vocabulary
from .checkpoint import Checkpoint, Curve
from .examples import language_examples
from .loop import fit

STALE = "The features are of another corpus. Run `multicap repro` to renew them."


@dataclass(frozen=True)
class TextData:
    lang: str  # of `source`
    source: Sequence[str]
    targets: Mapping[str, Sequence[str]]  # aligned with `source`
    vocabulary: Vocabulary
    captions: Features  # of the distinct source sentences
    concepts: Features
    items: Sequence[str | int] = ()  # the ids of the pictures that the corpus describes
    cells: Cells = field(default_factory=dict)  # the values of its facts
    columns: Columns = field(default_factory=Columns)  # to fill beside the caption

    @classmethod
    def load(
        cls, source: Path, targets: Path, vocabulary: Path, captions: Path, concepts: Path
    ) -> "TextData":
        corpus, aligned = storage.load(source, "source"), storage.load(targets, "targets")
        features = {path: load_features(path) for path in (captions, concepts)}
        require_same_backbone({path: f.backbone for path, f in features.items() if f.ids})
        return cls(
            corpus["lang"],
            corpus["sentences"],
            aligned["sentences"],
            Vocabulary.load(vocabulary),
            features[captions],
            features[concepts],
            aligned.get("items", []),
            aligned.get("facts", {}),
            Columns(**aligned.get("columns", {})),
        )

    @cached_property
    def rows(self) -> list[int]:
        """Each source sentence's row of `captions`."""
        row_of = {sentence: row for row, sentence in enumerate(self.captions.ids)}
        if not row_of.keys() >= set(self.source):
            raise UserError(STALE)
        return [row_of[sentence] for sentence in self.source]

    @cached_property
    def texts(self) -> dict[str, Sequence[str]]:
        """The targets in the languages that the model writes, with slots for their facts."""
        return {
            lang: self.vocabulary.facts.templates(self.targets[lang], lang, self.cells)
            for lang in self.vocabulary.languages
        }

    @property
    def width(self) -> int:
        return self.captions.vectors.shape[1]

    def prompt_features(self, method: MethodSettings) -> Tensor:
        """[concepts, d]: all the concepts, or none for a method without prompts."""
        if method.prompts and not self.concepts.ids:
            raise UserError(
                "The method uses prompts, but there are no concepts. Raise the concepts' count, "
                "or set the method's prompts to 0."
            )
        kept = len(self.concepts.ids) if method.prompts else 0
        return torch.from_numpy(self.concepts.vectors[:kept]).reshape(kept, self.width)


def fit_decoder(
    data: TextData,
    neighbours: np.ndarray,
    method: Method,
    shape: Architecture,
    training: Training,
    checkpoint: Checkpoint,
) -> tuple[AnyDecoder, Curve]:
    """`neighbours` is [distinct sentences, N]."""
    hardware = detect_hardware()
    concepts = data.prompt_features(method.settings).to(hardware.device, torch.float32)
    prompts = min(method.settings.prompts, len(concepts))
    if len(neighbours) != len(data.captions.ids):
        raise UserError(STALE)
    limit = LONGEST if method.settings.corpus_lengths else training.max_length
    examples = [
        language_examples(data.vocabulary, lang, zip(data.rows, texts, strict=True), limit)
        for lang, texts in data.texts.items()
    ]
    sentences = torch.from_numpy(data.captions.vectors)
    nearest = torch.from_numpy(neighbours).long()

    def inputs(rows: Tensor) -> tuple[Tensor, Tensor]:
        features = sentences[method.choose_rows(rows, nearest)].to(concepts)
        features = method.augment(features)[:, None]  # [batch, 1, d]
        return features, concepts[nearest_concepts(features, concepts, prompts)]

    torch.manual_seed(training.seed)
    decoder = make_decoder(shape, data.width, data.vocabulary)
    return decoder, fit(decoder, examples, inputs, training, hardware, checkpoint)
