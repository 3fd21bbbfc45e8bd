"""params.yaml as a whole: its sections, the links between their entries, and loading it."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from . import layout
from .entries import (
    NO_FILE,
    AdaptedModelParams,
    BackboneParams,
    ConceptParams,
    CorpusParams,
    DatasetParams,
    EvaluationParams,
    MapParams,
    ModelParams,
    Name,
    Overrides,
    PairedModelParams,
    PairParams,
    ReferenceParams,
    ReportParams,
    Scoring,
    ThumbnailParams,
    TranslationParams,
)
from .errors import UserError, warn
from .methods.plus_settings import PlusDecoding
from .settings import FINE_TUNING, Architecture, MethodSettings, Section, Training


class Params(Section):
    version: Literal[1]
    backbone: BackboneParams
    samples: dict[Name, list[str]] = {}
    corpora: dict[Name, CorpusParams]
    translations: dict[Name, TranslationParams] = {}
    concepts: dict[Name, ConceptParams]
    methods: dict[Name, MethodSettings]
    decoder: Architecture
    training: Training
    decoding: PlusDecoding  # it has the keys of every method
    models: dict[Name, ModelParams]
    datasets: dict[Name, DatasetParams] = {}
    references: dict[Name, ReferenceParams] = {}
    adapted_models: dict[Name, AdaptedModelParams] = {}
    pairs: dict[Name, PairParams] = {}
    paired_models: dict[Name, PairedModelParams] = {}
    evaluations: dict[Name, EvaluationParams] = {}
    scoring: Scoring
    thumbnails: dict[Name, ThumbnailParams] = {}
    maps: dict[Name, MapParams] = {}
    reports: dict[Name, ReportParams] = {}

    @property
    def model_names(self) -> list[str]:
        return [*self.models, *self.adapted_models, *self.paired_models]

    def training_of(self, model: str) -> Training:
        """The section `training`, under the fine-tuning defaults and the model's overrides."""
        entry = self.models.get(model) or self.paired_models[model]
        tuned = isinstance(entry, PairedModelParams) and entry.start != NO_FILE
        return self.training.but((FINE_TUNING if tuned else {}) | entry.training)

    def model_in(self, folder: str) -> str | None:
        """The entry that writes this folder, if there is one."""
        return next((name for name in self.model_names if layout.model(name) == Path(folder)), None)

    def warn_of_ignored_limits(self) -> None:
        self.decoding.warn_of_unknown_languages("decoding")
        given = "max_length" in self.decoding.model_fields_set and len(self.decoding.max_length) > 1
        from_text = all(self.methods[model.method].corpus_lengths for model in self.models.values())
        if given and from_text and all(self.model_in(m.start) for m in self.paired_models.values()):
            warn(
                "decoding.max_length has no effect, because every model takes its limits from its "
                "text. Set it in an evaluation's decoding, or switch the corpus_lengths off."
            )

    @model_validator(mode="after")
    def _entries_agree(self) -> Self:
        for name, concepts in self.concepts.items():
            _require(f"concepts.{name}.corpus", concepts.corpus, self.corpora)
        for name, references in self.references.items():
            _require(f"references.{name}.dataset", references.dataset, self.datasets)
        for name, pairs in self.pairs.items():
            _require(f"pairs.{name}.dataset", pairs.dataset, self.datasets)
        for name, model in self.models.items():
            self._check_model(f"models.{name}", model)
        for name, adapted in self.adapted_models.items():
            self._check_adapted_model(name, adapted)
        for name, paired in self.paired_models.items():
            if name in self.models:
                raise ValueError(f"{name!r} is in both models and paired_models")
            self._check_paired_model(f"paired_models.{name}", paired)
        for name, evaluation in self.evaluations.items():
            self._check_evaluation(name, evaluation)
        self._check_report()
        return self

    def _check_report(self) -> None:
        for name in self.thumbnails:
            _require("an entry of thumbnails", name, self.datasets)
        for name in self.maps:
            _require("an entry of maps", name, self.references)
        trained = self.models or (self.paired_models and (self.corpora or self.evaluations))
        if self.reports and not trained:
            raise ValueError("there is nothing to report on: set reports to {}")

    def _check_model(self, place: str, model: ModelParams) -> None:
        _require(f"{place}.corpus", model.corpus, self.corpora)
        _require(f"{place}.concepts", model.concepts, self.concepts)
        _require(f"{place}.method", model.method, self.methods)
        _check_overrides(f"{place}.decoder", self.decoder, model.decoder)
        _check_overrides(f"{place}.training", self.training, model.training)
        if not self.training.but(model.training).epochs:
            raise ValueError(f"{place} needs 1 epoch or more")
        if self.corpora[model.corpus].exact and self.methods[model.method].chosen_kind == "paper":
            raise ValueError(
                f"{place} is a paper's method, which learns from exact features only. Give it an "
                f"entry of corpora without `exact`, or remove corpora.{model.corpus}.exact"
            )
        blind = not self.decoder.but(model.decoder).cross_attention
        if blind and not self.methods[model.method].prompts:
            raise ValueError(
                f"{place} would never see the picture: switch on decoder.cross_attention "
                f"or methods.{model.method}.prompts"
            )

    def _check_adapted_model(self, name: str, adapted: AdaptedModelParams) -> None:
        place = f"adapted_models.{name}"
        if self.model_names.count(name) > 1:
            raise ValueError(f"{place} has the name of another model")
        _require(f"{place}.model", adapted.model, self.models)
        _require(f"{place}.dataset", adapted.dataset, self.datasets)
        if self.methods[self.models[adapted.model].method].chosen_kind == "paper":
            raise ValueError(f"{place}.model must be a `plus` model, to learn from pictures")

    def _check_paired_model(self, place: str, model: PairedModelParams) -> None:
        _require(f"{place}.pairs", model.pairs, self.pairs)
        known = [layout.pairs(name).as_posix() for name in self.pairs]
        _require(f"{place}.validation", model.validation, [NO_FILE, *known])
        if model.validation != NO_FILE:
            learnt = self.pairs[model.pairs].languages
            if not set(learnt) & set(self.pairs[Path(model.validation).name].languages):
                raise ValueError(f"{place}.validation is in none of the languages of its pairs")
        _check_overrides(f"{place}.decoder", self.decoder, model.decoder)
        _check_overrides(f"{place}.training", self.training, model.training)
        if model.start == NO_FILE and not self.training.but(model.training).epochs:
            raise ValueError(f"{place} has no start, and so needs 1 epoch or more")
        if model.start == NO_FILE and not self.decoder.but(model.decoder).cross_attention:
            raise ValueError(
                f"{place} would never see the picture: switch on decoder.cross_attention"
            )

    def _check_evaluation(self, name: str, evaluation: EvaluationParams) -> None:
        place = f"evaluations.{name}"
        _require(f"{place}.model", evaluation.model, self.model_names)
        languages = self._languages(evaluation.model)
        if evaluation.output == "untranslated":
            self._check_late_translation(name, evaluation.lang, languages)
        elif languages:
            _require(f"{place}.lang", evaluation.lang, languages)
        _require(f"{place}.references", evaluation.references, self.references)
        references = self.references[evaluation.references]
        if (references.dataset, references.lang) != (evaluation.dataset, evaluation.lang):
            raise ValueError(
                f"{place} is for the data set {evaluation.dataset!r} in {evaluation.lang!r}, but "
                f"its references are for {references.dataset!r} in {references.lang!r}"
            )
        _check_overrides(f"{place}.decoding", self.decoding, evaluation.overrides)
        if unknown := evaluation.decoding.keys() - PlusDecoding.model_fields.keys():
            raise ValueError(f"{place}.decoding: {min(unknown)}: unknown param")

    def _check_late_translation(self, name: str, lang: str, languages: list[str]) -> None:
        paths = layout.untranslated(name).as_posix(), layout.predictions(name).as_posix()
        entry = next((t for t in self.translations.values() if (t.input, t.output) == paths), None)
        if entry is None:
            raise ValueError(
                f"evaluations.{name} is untranslated, so it needs an entry of translations with "
                f"the input {paths[0]} and the output {paths[1]}"
            )
        source = languages[0] if languages else entry.source
        if (entry.source, entry.target) != (source, lang):
            raise ValueError(f"evaluations.{name} needs a translation from {source} to {lang}")

    def _languages(self, model: str) -> list[str]:
        """What a model will write. Empty where only its start's folder can tell."""
        if model in self.models:
            return self.models[model].languages
        if model in self.adapted_models:
            return self._languages(self.adapted_models[model].model)
        entry = self.paired_models[model]
        learnt = self.pairs[entry.pairs].languages
        if entry.start == NO_FILE:
            return learnt
        start = self.model_in(entry.start)
        if start is None or start in self.paired_models:
            return []
        return list(dict.fromkeys(self._languages(start) + learnt))


def _check_overrides(place: str, section: Section, overrides: Overrides) -> None:
    try:
        section.but(overrides)
    except ValidationError as error:
        raise ValueError(f"{place}: {_describe(error)}") from error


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
