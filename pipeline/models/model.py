"""A trained model and its self-contained folder of safetensors and JSON."""

import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from .. import storage
from ..encoding.features import Provenance
from ..errors import UserError, first_line
from ..languages import language
from ..settings import Architecture, Decoding, Method
from ..text.vocabulary import Vocabulary
from .card import model_card
from .kinds import AnyDecoder, make_decoder
from .memory import Memory, load_memory, save_memory


@dataclass(frozen=True)
class Model:
    decoder: AnyDecoder
    vocabulary: Vocabulary
    concepts: list[str]
    concept_features: Tensor  # [concepts, d]
    method: Method
    decoding: Decoding
    backbone: Provenance
    preprocessing: str  # the version of media preprocessing that the model expects
    source: str | None  # the language of the sentences that it was shown; None for pairs alone
    memory: Memory | None = None

    @property
    def languages(self) -> list[str]:
        return list(self.vocabulary.languages)

    @property
    def prompts(self) -> int:
        """K, or fewer for a corpus with fewer concepts."""
        return min(self.method.prompts, len(self.concepts))

    def choose_language(self, lang: str | None) -> str:
        """The standard code of `lang`; by default the model's first language."""
        lang = self.languages[0] if lang is None else language(lang)
        if lang not in self.languages:
            raise UserError(
                f"This model does not write {lang!r}; use: {', '.join(self.languages)}."
            )
        return lang


def save_model(model: Model, folder: Path) -> None:
    with storage.atomic(folder) as scratch:
        storage.save(
            scratch / "config.json",
            "model",
            backbone=asdict(model.backbone),
            preprocessing=model.preprocessing,
            source=model.source,
            languages=model.languages,
            method=model.method.model_dump(),
            decoder=model.decoder.shape.model_dump(),
            decoding=model.decoding.model_dump(),
            concepts=model.concepts,
        )
        model.vocabulary.save(scratch / "vocabulary.json")
        shape = model.decoder.shape
        card = model_card(model.languages, model.source, model.backbone, shape, model.method)
        (scratch / "README.md").write_bytes(card.encode())
        if model.memory:
            save_memory(model.memory, scratch)
        tensors = model.decoder.state_dict() | {"concept_features": model.concept_features}
        # safetensors' own writer makes a file that only its owner can read.
        weights = save({k: v.cpu().contiguous() for k, v in tensors.items()})
        (scratch / "model.safetensors").write_bytes(weights)


def load_model(folder: Path) -> Model:
    if not (folder / "config.json").is_file():
        raise UserError(
            f"{folder} is not a model folder: it has no config.json. "
            "`multicap repro` writes models to data/models/."
        )
    config = storage.load(folder / "config.json", "model")
    vocabulary = Vocabulary.load(folder / "vocabulary.json")
    try:
        tensors = load_file(folder / "model.safetensors")
        concept_features = tensors.pop("concept_features")
        shape = Architecture.model_validate(config["decoder"])
        decoder = make_decoder(shape, concept_features.shape[1], vocabulary)
        decoder.load_state_dict(tensors)
        method = Method.model_validate(config["method"])
        return Model(
            decoder.eval(),
            vocabulary,
            config["concepts"],
            concept_features,
            method,
            Decoding.model_validate(config["decoding"]),
            Provenance(**config["backbone"]),
            config["preprocessing"],
            config["source"],
            load_memory(folder) if method.memory else None,
        )
    except (OSError, KeyError, RuntimeError, SafetensorError, ValidationError, zlib.error) as error:
        if isinstance(error, ValidationError) and error.errors()[0]["type"] == "extra_forbidden":
            raise UserError(
                f"The model in {folder} has the unknown setting {error.errors()[0]['loc'][0]!r}. "
                "Use the code that trained it: in its project, `python -m pipeline caption`."
            ) from error
        raise UserError(
            f"The model in {folder} is damaged ({first_line(error)}). Copy or train it again."
        ) from error
