"""Backbones and models that need no network: seeded random weights, and made-up text."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
import yaml
from tokenizers import Tokenizer, models, pre_tokenizers

from pipeline.encoding.features import Features, Provenance
from pipeline.methods import method_class
from pipeline.methods.plus_settings import PlusDecoding
from pipeline.models.model import Model
from pipeline.project.learning import decoding_for
from pipeline.settings import Architecture, MethodSettings, Training
from pipeline.text.vocabulary import build_vocabulary
from pipeline.training.checkpoint import Checkpoint, Curve
from pipeline.training.finish import finish_model
from pipeline.training.from_text import TextData, fit_decoder

from .inputs import ROOT

STARTER = yaml.safe_load((ROOT / "pipeline/project/starter.yaml").read_bytes())
PLUS = MethodSettings(**STARTER["methods"]["plus"])
TINY_TOWER = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}


class Unsaved(Checkpoint):
    def save(self, *_: object, **__: object) -> None:
        pass


UNSAVED = Unsaved(ROOT / "no checkpoint", "")


def random_backbone(folder: Path, words: Sequence[str], tiny: bool) -> str:
    """Its name. transformers' default SigLIP has the default backbone's architecture."""
    tower = TINY_TOWER | {"num_attention_heads": 2} if tiny else {}
    marks = {"pad_token_id": 0, "bos_token_id": None, "eos_token_id": 0}
    transformers.logging.set_verbosity_error()
    config = transformers.SiglipConfig(text_config=tower | marks, vision_config=tower)
    torch.manual_seed(0)
    transformers.logging.disable_progress_bar()
    transformers.SiglipModel(config).save_pretrained(folder)
    processor = {"image_processor_type": "SiglipImageProcessor"}
    (folder / "preprocessor_config.json").write_text(json.dumps(processor))
    ids = {word: n for n, word in enumerate(dict.fromkeys(["<pad>", "<unk>", *words]))}
    tokenizer = Tokenizer(models.WordLevel(ids, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    options = {"pad_token": "<pad>", "model_max_length": 64, "model_input_names": ["input_ids"]}
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **options).save_pretrained(
        folder
    )
    return str(folder)


def features(ids: Sequence[str], vectors: np.ndarray) -> Features:
    """`vectors` are [items, frames, d]."""
    items, frames, width = vectors.shape
    rows, backbone = vectors.reshape(-1, width).astype(np.float16), Provenance("none", None, "none")
    return Features(backbone, "", [*ids], [*ids], np.full(items, frames), rows)


def text_data(sentences: Sequence[str], vectors: np.ndarray, **known: Any) -> TextData:
    """`vectors` are [sentences, d]. The first few serve as concepts too."""
    targets, captions = {"en": sentences}, features(sentences, vectors[:, None])
    vocabulary = build_vocabulary("learnt", targets, ["en"], known.get("cells"))
    concepts = features(sentences[:8], vectors[:8, None])
    return TextData("en", sentences, targets, vocabulary, captions, concepts, **known)


def trained(
    data: TextData,
    settings: MethodSettings,
    shape: Architecture,
    training: Training,
    checkpoint: Checkpoint = UNSAVED,
) -> tuple[Model, Curve]:
    """With the decoding of `init --corpus`. A sentence is its only neighbour, for want of FAISS."""
    method, neighbours = method_class(settings)(settings), np.arange(len(data.source))[:, None]
    decoder, curve = fit_decoder(data, neighbours, method, shape, training, checkpoint)
    decoding = PlusDecoding(**STARTER["decoding"] | decoding_for(data.source, "en"))
    return replace(finish_model(decoder, data, None, method, decoding), project=None), curve
