"""A trained model and its self-contained folder of safetensors and JSON."""

import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from .. import storage
from ..encoding.backbone import Backbone, load_backbone
from ..encoding.features import Features, Provenance, load_features, require_same_backbone
from ..errors import UserError, first_line, warn
from ..languages import language
from ..methods import method_class, project_of
from ..methods.interface import Known, Method
from ..methods.plus_settings import PlusDecoding
from ..settings import Architecture, Decoding, MethodSettings
from ..text.vocabulary import Vocabulary
from .kinds import AnyDecoder, make_decoder


@dataclass(frozen=True)
class Model:
    decoder: AnyDecoder
    vocabulary: Vocabulary
    concepts: list[str]
    concept_features: Tensor  # [concepts, d]
    method: Method
    decoding: Decoding  # only the keys that the method reads are kept
    backbone: Provenance
    preprocessing: str  # the version of media preprocessing that the model expects
    source: str | None  # the language of the sentences that it was shown; None for pairs alone
    # The hash of its file in data/seen. Fine-tuning reads that file, and DVC cannot name it from
    # a `start`: so the start's folder changes whenever the file does.
    seen: str | None = None
    verdict: str = ""  # how it did on pairs that were held out, in plain words
    project: Path | None = Path()  # where the re-rankers that it names are; never stored

    def __post_init__(self) -> None:
        object.__setattr__(self, "decoding", self.method.decoding.of(self.decoding))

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

    def learn(self, known: Known) -> Self:
        return replace(self, method=self.method.learn(known, self.decoding))

    def with_decoding(self, overrides: Mapping[str, Any], place: str) -> Self:
        """`place` names the overrides in params.yaml, for a warning of those that are not read."""
        read = {key: x for key, x in overrides.items() if key in type(self.decoding).model_fields}
        decoding = self.decoding.but(read)
        if decoding.beams != decoding.beam_size:
            read.pop("beam_size", None)
        for key in overrides.keys() - read.keys():
            warn(f"{place}.{key} has no effect, because this model's method does not read it.")
        if "max_length" in overrides:
            decoding.warn_of_unknown_languages(place)
        return replace(self, decoding=decoding)

    def load_backbone(self, name: str | None = None) -> Backbone:
        """`name` says where a backbone that was trained with from a local folder is now."""
        made_with = self.backbone
        return load_backbone(name or made_with.name, made_with.revision, self.source or "en")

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
            method=model.method.settings.model_dump(),
            decoder=model.decoder.shape.model_dump(),
            decoding=model.decoding.model_dump(),
            concepts=model.concepts,
            seen=model.seen,
            verdict=model.verdict,
        )
        model.vocabulary.save(scratch / "vocabulary.json")
        (scratch / "README.md").write_bytes(_card(model).encode())
        model.method.save(scratch)
        tensors = model.decoder.state_dict() | {"concept_features": model.concept_features}
        # safetensors' own writer makes a file that only its owner can read.
        weights = save({k: v.cpu().contiguous() for k, v in tensors.items()})
        (scratch / "model.safetensors").write_bytes(weights)


def _card(model: Model) -> str:
    """The folder's README.md, in the form of a Hugging Face model card."""
    source, revision = model.source, model.backbone.revision
    chosen = model.method.settings.model_dump(exclude_defaults=True)
    kept = "- **This folder holds the sentences that the model learnt from.**\n"
    template = Path(__file__).with_name("card.txt").read_text("utf-8")
    return template.format(
        codes=", ".join(f'"{lang}"' for lang in model.languages),
        languages=", ".join(model.languages),
        first=model.languages[0],
        backbone=model.backbone.name,
        revision=f", at revision `{revision}`" if revision else "",
        shape=model.decoder.shape,
        learnt=f"sentences, read in `{source}`" if source else "pictures or videos with captions",
        settings=", ".join(f"{key} {value}" for key, value in chosen.items()),
        kept=kept if model.method.files else "",
    ) + (f"\n## How it did\n\n{model.verdict}\n" if model.verdict else "")


def load_with_media(folder: Path, path: Path) -> tuple[Model, Features]:
    """A model, and features of pictures that are checked to suit it."""
    model, features = load_model(folder), load_features(path)
    require_same_backbone({folder: model.backbone, path: features.backbone})
    model.check_preprocessing(features.preprocessing)
    return model, features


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
            PlusDecoding.model_validate(config["decoding"]),
            Provenance.from_stored(config["backbone"]),
            config["preprocessing"],
            config["source"],
            config.get("seen"),
            config.get("verdict", ""),
            project_of(folder),
        )
    except (OSError, KeyError, RuntimeError, SafetensorError, ValidationError, zlib.error) as error:
        if isinstance(error, ValidationError) and error.errors()[0]["type"] == "extra_forbidden":
            raise UserError(
                f"The model in {folder} has the unknown setting {error.errors()[0]['loc'][0]!r}. "
                "Upgrade multicap."
            ) from error
        raise UserError(
            f"The model in {folder} is damaged ({first_line(error)}). Copy or train it again."
        ) from error
