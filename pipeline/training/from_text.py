"""Text-only training: S → P → T, with the sentence's own feature standing in for a picture's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..encoding.features import MEDIA_PREPROCESSING, Features
from ..encoding.index import Index
from ..errors import UserError
from ..hardware import detect_hardware
from ..models.bank import Bank
from ..models.kinds import make_decoder
from ..models.model import Model
from ..models.prompts import nearest_concepts
from ..settings import Architecture, Decoding, Method, Training
from ..text.vocabulary import Vocabulary
from .augment import feature_augmentation, input_augmentation
from .checkpoint import Checkpoint, Curve
from .examples import make_examples
from .lengths import LONGEST, corpus_limits
from .loop import fit
from .remember import remember


@dataclass(frozen=True)
class TextData:
    source: Sequence[str]
    targets: Mapping[str, Sequence[str]]  # aligned with `source`
    vocabulary: Vocabulary
    captions: Features  # of the distinct source sentences
    neighbours: np.ndarray  # [distinct sentences, N]
    concepts: Features
    lang: str  # of `source`
    index: Index | None = None  # `captions` compressed, for a large corpus


def train_from_text(
    data: TextData,
    method: Method,
    shape: Architecture,
    training: Training,
    decoding: Decoding,
    checkpoint: Checkpoint,
) -> tuple[Model, Curve]:
    if method.prompts and not data.concepts.ids:
        raise UserError(
            "The method uses prompts, but there are no concepts. Raise the concepts' count, "
            "or set the method's prompts to 0."
        )
    row_of = {sentence: row for row, sentence in enumerate(data.captions.ids)}
    sizes = {len(row_of), len(data.neighbours), len(data.index.codes if data.index else row_of)}
    if not row_of.keys() >= set(data.source) or len(sizes) > 1:
        raise UserError("The features are of another corpus. Run `multicap repro` to renew them.")
    rows = [row_of[sentence] for sentence in data.source]
    texts = {lang: data.targets[lang] for lang in data.vocabulary.languages}
    limit = training.max_length
    if method.corpus_lengths:
        limit, decoding = LONGEST, corpus_limits(decoding, data.vocabulary, texts)
    examples = make_examples(data.vocabulary, texts, rows, limit)
    sentences = torch.from_numpy(data.captions.vectors)

    width = data.captions.vectors.shape[1]
    kept = len(data.concepts.ids) if method.prompts else 0
    torch.manual_seed(training.seed)
    model = Model(
        make_decoder(shape, width, data.vocabulary),
        data.vocabulary,
        [str(concept) for concept in data.concepts.ids[:kept]],
        torch.from_numpy(data.concepts.vectors[:kept]).reshape(kept, width),
        method,
        decoding,
        data.captions.backbone,
        MEDIA_PREPROCESSING,
        data.lang,
        remember(_bank(data, rows), texts) if method.memory else None,
    )
    hardware = detect_hardware()
    neighbours = torch.from_numpy(data.neighbours).long()
    concepts = model.concept_features.to(hardware.device, torch.float32)

    def inputs(rows: Tensor) -> tuple[Tensor, Tensor]:
        features = sentences[input_augmentation(rows, neighbours)].to(concepts)
        features = feature_augmentation(features, method.noise)[:, None]  # [batch, 1, d]
        return features, concepts[nearest_concepts(features, concepts, model.prompts)]

    return model, fit(model.decoder, examples, inputs, training, hardware, checkpoint)


def _bank(data: TextData, rows: list[int]) -> Bank:
    if data.index is None:
        return Bank(torch.from_numpy(data.captions.vectors[rows]))
    return Bank(torch.from_numpy(data.index.codes[rows]), torch.from_numpy(data.index.basis))
