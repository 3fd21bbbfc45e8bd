"""The schema of params.yaml. The starter's params.yaml explains each key."""

import codecs
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    model_validator,
)
from ruamel.yaml import YAML, YAMLError

from .errors import UserError
from .languages import is_language, language
from .settings import Architecture, Decoding, Method, Section, Training

# dvc.yaml cannot leave a dependency out, so an absent input is the path of this empty file.
NO_FILE = "data/none"


def _standard_language(code: str) -> str:
    if not is_language(code):
        raise ValueError(f"unknown language {code!r}; use a code such as en, zh, de or fr")
    if language(code) != code:
        raise ValueError(f"write the language {code!r} as {language(code)!r}")
    return code


def _known_encoding(name: str) -> str:
    try:
        codecs.lookup(name)
    except LookupError as error:
        raise ValueError(str(error)) from error
    return name


# A name becomes part of a path and of a command line, and DVC reads a dot as nesting.
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
Language = Annotated[str, AfterValidator(_standard_language)]
Encoding = Annotated[str, AfterValidator(_known_encoding)]


class BackboneParams(Section):
    name: str
    revision: str | None = None


class CorpusParams(Section):
    path: str
    source: Language
    files: dict[Language, str] = {}
    ids: str | None = None
    split: str | None = None
    limit: PositiveInt | None = None
    encoding: Encoding = "utf-8"


class ConceptParams(Section):
    corpus: Name
    count: NonNegativeInt
    template: Annotated[str, Field(pattern=r"\{concept\}")]
    parser: str


class ModelParams(Section):
    corpus: Name
    concepts: Name
    method: Name
    vocabulary: str
    languages: Annotated[list[Language], Field(min_length=1)]


class DatasetParams(Section):
    media: str
    ids: str
    frames: PositiveInt
    split: str | None = None
    skip_missing: bool = False
    encoding: Encoding = "utf-8"


class ReferenceParams(Section):
    dataset: Name
    path: str
    lang: Language
    files: list[str] = []
    ids: str | None = None
    encoding: Encoding = "utf-8"


class EvaluationParams(Section):
    model: Name
    dataset: Name
    lang: Language
    references: Name
    decoding: dict[str, Any] = {}


class Scoring(Section):
    meteor: bool = True


class Params(Section):
    version: Literal[1]
    backbone: BackboneParams
    samples: dict[Name, list[str]]
    corpora: dict[Name, CorpusParams]
    concepts: dict[Name, ConceptParams]
    methods: dict[Name, Method]
    decoder: Architecture
    training: Training
    decoding: Decoding
    models: dict[Name, ModelParams]
    datasets: dict[Name, DatasetParams]
    references: dict[Name, ReferenceParams]
    evaluations: dict[Name, EvaluationParams]
    scoring: Scoring

    @model_validator(mode="after")
    def _entries_agree(self) -> Self:
        for name, concepts in self.concepts.items():
            _require(f"concepts.{name}.corpus", concepts.corpus, self.corpora)
        for name, references in self.references.items():
            _require(f"references.{name}.dataset", references.dataset, self.datasets)
        for name, model in self.models.items():
            self._check_model(f"models.{name}", model)
        for name, evaluation in self.evaluations.items():
            self._check_evaluation(f"evaluations.{name}", evaluation)
        return self

    def _check_model(self, place: str, model: ModelParams) -> None:
        _require(f"{place}.corpus", model.corpus, self.corpora)
        _require(f"{place}.concepts", model.concepts, self.concepts)
        _require(f"{place}.method", model.method, self.methods)
        if len(set(model.languages)) < len(model.languages):
            raise ValueError(f"{place}.languages names a language twice")
        if not self.decoder.cross_attention and not self.methods[model.method].prompts:
            raise ValueError(
                f"{place} would never see the picture: switch on decoder.cross_attention "
                f"or methods.{model.method}.prompts"
            )

    def _check_evaluation(self, place: str, evaluation: EvaluationParams) -> None:
        _require(f"{place}.model", evaluation.model, self.models)
        _require(f"{place}.lang", evaluation.lang, self.models[evaluation.model].languages)
        _require(f"{place}.references", evaluation.references, self.references)
        references = self.references[evaluation.references]
        if (references.dataset, references.lang) != (evaluation.dataset, evaluation.lang):
            raise ValueError(
                f"{place} is for the data set {evaluation.dataset!r} in {evaluation.lang!r}, but "
                f"its references are for {references.dataset!r} in {references.lang!r}"
            )
        try:
            Decoding.model_validate(self.decoding.model_dump() | evaluation.decoding)
        except ValidationError as error:
            raise ValueError(f"{place}.decoding: {_describe(error)}") from error


def _require(place: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise ValueError(f"{place} is {name!r}, which is not one of: {', '.join(known)}")


def _describe(error: ValidationError) -> str:
    plain = {"extra_forbidden": "unknown param", "missing": "missing"}
    faults = []
    for fault in error.errors():
        place = ".".join(map(str, fault["loc"]))
        what = plain.get(fault["type"], fault["msg"].removeprefix("Value error, "))
        faults.append(f"{place}: {what}" if place else what)
    return "; ".join(faults)


def validate_params(content: Any, path: Path = Path("params.yaml")) -> Params:
    try:
        return Params.model_validate(content)
    except ValidationError as error:
        raise UserError(f"{path}: {_describe(error)}.") from error


def load_params(path: Path = Path("params.yaml")) -> Params:
    if not path.is_file():
        raise UserError(f"There is no {path} here. Enter a project, or make one: `multicap init`.")
    try:
        # YAML 1.2, as DVC reads it: `1e-4` is a number and `no` is Norwegian.
        content = YAML(typ="safe", pure=True).load(path)
    except YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from error
    return validate_params(content, path)
