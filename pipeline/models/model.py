"""A trained model and its self-contained folder of safetensors and JSON."""

import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from .. import storage
from ..encoding.features import Provenance
from ..errors import UserError, first_line, warn
from ..languages import language
from ..methods import method_class, project_of
from ..methods.interface import Method
from ..settings import Architecture, Decoding, MethodSettings, Section
from ..text.vocabulary import Vocabulary
from .card import model_card
from .kinds import AnyDecoder, make_decoder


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
    # The hash of its file in data/seen. Fine-tuning reads that file, and DVC cannot name it from
    # a `start`: so the start's folder changes whenever the file does.
    seen: str | None = None
    project: Path | None = Path()  # where the re-rankers that it names are; never stored

    @property
    def languages(self) -> list[str]:
        return list(self.vocabulary.languages)

    @property
    def prompts(self) -> int:
        """K, or fewer for a corpus with fewer concepts."""
        return min(self.method.settings.prompts, len(self.concepts))

    def choose_language(self, lang: str | None) -> str:
        """The standard code of `lang`; by default the model's first language."""
        lang = self.languages[0] if lang is None else language(lang)
        if lang not in self.languages:
            raise UserError(
                f"This model does not write {lang!r}; use: {', '.join(self.languages)}."
            )
        return lang

    def check_preprocessing(self, found: str) -> None:
        if found != self.preprocessing:
            warn(
                f"This model was made for pictures prepared as {self.preprocessing}, and these are "
                f"prepared as {found}. Its captions may differ from those that it gave before."
            )


def save_model(model: Model, folder: Path) -> None:
    with storage.atomic(folder) as scratch:
        storage.save(
            scratch / "config.json",
            "model",
            backbone=asdict(model.backbone),
            preprocessing=model.preprocessing,
            source=model.source,
            languages=model.languages,
            method=_used(model.method.settings),
            decoder=model.decoder.shape.model_dump(),
            decoding=_used(model.decoding),
            concepts=model.concepts,
            seen=model.seen,
        )
        model.vocabulary.save(scratch / "vocabulary.json")
        shape = model.decoder.shape
        card = model_card(model.languages, model.source, model.backbone, shape, model.method)
        (scratch / "README.md").write_bytes(card.encode())
        model.method.save(scratch)
        tensors = model.decoder.state_dict() | {"concept_features": model.concept_features}
        # safetensors' own writer makes a file that only its owner can read.
        weights = save({k: v.cpu().contiguous() for k, v in tensors.items()})
        (scratch / "model.safetensors").write_bytes(weights)


def _used(settings: Section) -> dict[str, Any]:
    """Without the empty keys, so that a model which needs no added file opens in any release."""
    return {key: value for key, value in settings.model_dump().items() if value not in (None, {})}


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
        settings = MethodSettings.model_validate(config["method"])
        return Model(
            decoder.eval(),
            vocabulary,
            config["concepts"],
            concept_features,
            method_class(settings, project_of(folder)).load(settings, folder),
            Decoding.model_validate(config["decoding"]),
            Provenance.from_stored(config["backbone"]),
            config["preprocessing"],
            config["source"],
            config.get("seen"),
            project_of(folder),
        )
    except (OSError, KeyError, RuntimeError, SafetensorError, ValidationError, zlib.error) as error:
        if isinstance(error, ValidationError) and error.errors()[0]["type"] == "extra_forbidden":
            raise UserError(
                f"The model in {folder} has the unknown setting {error.errors()[0]['loc'][0]!r}. "
                "Use it inside the project that trained it, or upgrade multicap."
            ) from error
        raise UserError(
            f"The model in {folder} is damaged ({first_line(error)}). Copy or train it again."
        ) from error
