"""From a fitted decoder to a model: all that the decoder's weights do not depend on."""

import torch

from ..encoding.features import MEDIA_PREPROCESSING
from ..encoding.index import Index
from ..errors import UserError
from ..methods.interface import Known, Method, TrainingText
from ..models.kinds import AnyDecoder
from ..models.model import Model
from ..settings import Decoding
from ..text.concepts import everyday_nouns
from .from_text import STALE, TextData
from .lengths import corpus_limits


def finish_model(
    decoder: AnyDecoder, data: TextData, index: Index | None, method: Method, decoding: Decoding
) -> Model:
    if index and len(index.codes) != len(data.captions.ids):
        raise UserError(STALE)
    if method.settings.corpus_lengths:
        decoding = corpus_limits(decoding, data.vocabulary, data.texts)
    concepts = data.prompt_features(method.settings)
    features, backbone = torch.from_numpy(data.captions.vectors), data.captions.backbone
    everyday = data.concepts.ids and set(data.concepts.ids) <= set(everyday_nouns())
    nouns = data.concepts if everyday and not method.settings.prompts else None
    text = TrainingText(
        data.texts, data.rows, features, index, data.cells, backbone.name, nouns, data.columns
    )
    return Model(
        decoder,
        data.vocabulary,
        [str(concept) for concept in data.concepts.ids[: len(concepts)]],
        concepts,
        method.learn(Known(text), method.decoding.of(decoding)),
        decoding,
        backbone,
        MEDIA_PREPROCESSING,
        data.lang,
    )
