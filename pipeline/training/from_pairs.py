"""Training on pictures with captions: CapCLIP and NIC from scratch, or fine-tuning a model."""

from dataclasses import replace
from functools import partial
from statistics import fmean

import torch
from torch import Tensor

from ..captioning.steps import BATCH, Ranked, Steps
from ..encoding.features import MEDIA_PREPROCESSING
from ..encoding.pairs import Pairs
from ..errors import UserError
from ..hardware import Hardware, detect_hardware
from ..methods.interface import Method
from ..models.kinds import grown, make_decoder
from ..models.model import Model
from ..models.prompts import nearest_concepts
from ..scoring.cider import cider_scores
from ..settings import LONGEST, NO_METHOD, Architecture, Decoding, Training
from ..text.vocabulary import Vocabulary
from ..text.words import plain_words
from .checkpoint import Checkpoint, Curve
from .examples import language_examples
from .known import known_pairs
from .lengths import corpus_limits
from .loop import fit
from .measure import measured


def train_from_pairs(
    pairs: Pairs,
    validation: Pairs | None,
    vocabulary: Vocabulary,
    start: Model | Architecture,
    training: Training,
    decoding: Decoding,
    checkpoint: Checkpoint,
) -> tuple[Model, Curve]:
    """A model to `start` from keeps its concept prompts and its method. Nothing is augmented.

    With no epochs, only the method learns from the pairs.
    """
    if validation and len(validation.features.ids) < 2:
        raise UserError("Validation needs two pictures or more: CIDEr is 0 for one.")
    torch.manual_seed(training.seed)
    model = _initial_model(pairs, vocabulary, start, decoding)
    if not training.epochs:
        learnt = measured(model, pairs).learn(known_pairs(pairs, vocabulary))
        if learnt.method is model.method:
            raise UserError("This method learns from pairs only by fine-tuning. Give it epochs.")
        return learnt, []
    templates = vocabulary.facts.templates
    examples = [
        language_examples(
            vocabulary,
            lang,
            ((row, text) for row, texts in enumerate(items) for text in templates(texts, lang)),
            LONGEST if model.method.settings.corpus_lengths else training.max_length,
        )
        for lang, items in pairs.captions.items()
    ]
    hardware = detect_hardware()
    concepts = model.concept_features.to(hardware.device, torch.float32)
    shown = _shown(model, pairs)
    model = model.learn(known_pairs(pairs, vocabulary))

    def inputs(rows: Tensor) -> tuple[Tensor, Tensor]:
        features = shown[rows].to(concepts)  # [batch, keys, d]
        return features, concepts[nearest_concepts(features, concepts, model.prompts)]

    validate = partial(validation_cider, model, validation, hardware) if validation else None
    return model, fit(model.decoder, examples, inputs, training, hardware, checkpoint, validate)


def _shown(model: Model, pairs: Pairs) -> Tensor:
    """[items, keys, d]: the decoder learns from what it will be shown for a picture."""
    vectors = torch.from_numpy(pairs.features.vectors)
    counts = torch.from_numpy(pairs.features.counts).long()
    # A picture among videos is repeated for each frame, which attention cannot tell from one key.
    frames = torch.arange(int(counts.max())) % counts[:, None]
    frame_rows = (counts.cumsum(0) - counts)[:, None] + frames  # [items, frames]
    parts = (vectors[rows].float() for rows in frame_rows.split(BATCH))
    return torch.cat([model.method.project(part, model.decoding) for part in parts])


def _initial_model(
    pairs: Pairs, vocabulary: Vocabulary, start: Model | Architecture, decoding: Decoding
) -> Model:
    width = pairs.features.vectors.shape[1]
    if isinstance(start, Model):
        if start.method.settings.corpus_lengths:
            texts = {x: vocabulary.facts.templates(own, x) for x, own in pairs.texts.items()}
            decoding = corpus_limits(decoding, vocabulary, texts, start.decoding)
        decoder = grown(start.decoder, width, vocabulary).eval()
        return replace(start, decoder=decoder, vocabulary=vocabulary, decoding=decoding, verdict="")
    return Model(
        make_decoder(start, width, vocabulary),
        vocabulary,
        [],
        torch.zeros(0, width, dtype=torch.float16),
        Method(NO_METHOD),
        decoding,
        pairs.features.backbone,
        MEDIA_PREPROCESSING,
        source=None,
    )


def validation_cider(model: Model, validation: Pairs, hardware: Hardware) -> float:
    """The mean over the languages that the two share."""
    # In early epochs no caption is whole, and a wider search of every item would take minutes.
    scores, steps = [], Steps(model, hardware, widen=False)
    for lang in [lang for lang in validation.captions if lang in model.languages]:
        found = steps.predict(validation.features.per_item(), lang)
        guesses = plain_words([x.caption if isinstance(x, Ranked) else "" for x in found], lang)
        truth = [plain_words(texts, lang) for texts in validation.captions[lang]]
        scores.append(cider_scores(truth, guesses).mean())
    return round(100 * fmean(scores), 2)
