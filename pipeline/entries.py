"""The schema of each kind of entry in params.yaml, whose comments explain the keys."""

import codecs
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt, model_validator

from .languages import is_language, language
from .settings import Section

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


def _translation_output(path: str) -> str:
    # DVC deletes a stage's output before it runs, so this must never be a file of the user's.
    if not re.fullmatch(r"data/(translations/[\w-]+|results/[\w-]+/predictions)\.json", path):
        raise ValueError("use data/translations/NAME.json or data/results/NAME/predictions.json")
    return path


def _distinct(languages: list[str]) -> list[str]:
    if len(set(languages)) < len(languages):
        raise ValueError("a language is named twice")
    return languages


# A name becomes part of a path and of a command line, and DVC reads a dot as nesting.
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
Language = Annotated[str, AfterValidator(_standard_language)]
Languages = Annotated[list[Language], Field(min_length=1), AfterValidator(_distinct)]
Encoding = Annotated[str, AfterValidator(_known_encoding)]
Splits = str | Annotated[list[str], Field(min_length=1)] | None
Column = str | PositiveInt  # a name, or a number from 1
Overrides = dict[str, Any]  # some keys of a top-level section, checked together with the rest


class BackboneParams(Section):
    name: str
    revision: str | None = None


class TableParams(Section):
    """What every entry that reads a file of captions may say about it."""

    column: Column | list[Column] | None = None
    id_column: Column | list[Column] | None = None
    encoding: Encoding = "utf-8"


class RowParams(TableParams):
    """And about the columns that a model fills beside the caption."""

    predict: list[str] = []
    keywords: str | None = None


class CorpusParams(RowParams):
    path: str
    source: Language
    files: dict[Language, str] = {}
    ids: str | None = None
    split: Splits = None
    without: str | None = None
    facts: list[str] = []
    terms: str | None = None
    numbers: list[NonNegativeInt] = []
    limit: PositiveInt | None = None
    exact: PositiveInt | None = None
    split_sentences: bool = False


class TranslationParams(Section):
    input: str
    output: Annotated[str, AfterValidator(_translation_output)]
    source: Language
    target: Language
    name: str | None
    folder: str
    revision: str | None = None
    prefix: str | None = None
    codes: Annotated[list[str], Field(min_length=2, max_length=2)] | None = None
    beam_size: PositiveInt = 3
    encoding: Encoding = "utf-8"

    @model_validator(mode="after")
    def _one_translator(self) -> Self:
        if (self.name is None) == (self.folder == NO_FILE):
            raise ValueError(f"give a name and the folder {NO_FILE}, or a folder and the name null")
        if self.source == self.target:
            raise ValueError("source and target are the same language")
        return self


class ConceptParams(Section):
    corpus: Name
    kind: Literal["noun", "verb", "noun+verb", "everyday"]
    count: NonNegativeInt
    template: Annotated[str, Field(pattern=r"\{concept\}")]
    parser: str


class ModelParams(Section):
    corpus: Name
    concepts: Name
    method: Name
    vocabulary: str
    languages: Languages
    decoder: Overrides = {}
    training: Overrides = {}


class DatasetParams(TableParams):
    media: str
    ids: str
    frames: PositiveInt
    split: Splits = None
    lang: Language | None = None
    limit: PositiveInt | None = None
    offset: NonNegativeInt = 0
    seed: NonNegativeInt = 0
    expected: PositiveInt | None = None
    skip_missing: bool = False
    skip_unreadable: bool = False


class ReferenceParams(RowParams):
    dataset: Name
    path: str
    lang: Language
    files: list[str] = []
    ids: str | None = None


class PairParams(RowParams):
    dataset: Name
    path: str
    languages: Languages
    files: dict[Language, list[str]] = {}
    ids: str | None = None
    limit: PositiveInt | None = None
    seed: NonNegativeInt = 0

    @model_validator(mode="after")
    def _files_cover_languages(self) -> Self:
        if self.files and (missing := [x for x in self.languages if not self.files.get(x)]):
            raise ValueError(f"files names no file for: {', '.join(missing)}")
        return self

    def captions(self, lang: str) -> ReferenceParams:
        shared = self.model_dump(exclude={"languages", "files", "limit", "seed"})
        return ReferenceParams(**shared, lang=lang, files=self.files.get(lang, []))


class PairedModelParams(Section):
    pairs: Name
    start: str
    vocabulary: str | None
    validation: str
    decoder: Overrides = {}
    training: Overrides = {}

    @model_validator(mode="after")
    def _start_or_shape(self) -> Self:
        if self.start == NO_FILE and self.vocabulary is None:
            raise ValueError("a model without a start needs a vocabulary")
        if self.start != NO_FILE and (self.vocabulary or self.decoder):
            raise ValueError(
                "a fine-tuned model keeps the vocabulary and decoder of its start: "
                "set vocabulary to null, and remove decoder"
            )
        return self


class AdaptedModelParams(Section):
    model: Name
    dataset: Name


class EvaluationParams(Section):
    model: Name
    dataset: Name
    lang: Language
    references: Name
    output: Literal["predictions", "untranslated"]
    decoding: Overrides = {}

    @property
    def overrides(self) -> Overrides:
        """A null keeps the model's value. It is there so that `dvc exp run -S` finds the key."""
        return {key: value for key, value in self.decoding.items() if value is not None}


class Scoring(Section):
    meteor: bool = True
    spice: bool = False


class ThumbnailParams(Section):
    limit: PositiveInt = 5_000


class MapParams(Section):
    limit: Annotated[int, Field(gt=1, le=5_000)] = 200


class ReportParams(Section):
    examples: Annotated[int, Field(gt=0, le=100)] = 3
    seed: NonNegativeInt = 0
