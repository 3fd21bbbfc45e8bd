"""params.yaml as a whole: its sections, the links between their entries, and loading it."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from . import entries, layout
from .entries import NO_FILE, Name, Overrides
from .errors import UserError, warn
from .methods.plus_settings import PlusDecoding
from .settings import FINE_TUNING, Architecture, MethodSettings, Section, Training

S = TypeVar("S", bound=Section)
# For each section, the keys that name an entry elsewhere, and where.
LINKS = {
    "concepts": {"corpus": "corpora"},
    "models": {"corpus": "corpora", "concepts": "concepts", "method": "methods"},
    "references": {"dataset": "datasets"},
    "adapted_models": {"model": "models", "dataset": "datasets"},
    "pairs": {"dataset": "datasets"},
    "paired_models": {"pairs": "pairs"},
    "evaluations": {"model": "model_names", "references": "references"},
}


class Params(Section):
    version: Literal[1]
    backbone: entries.BackboneParams
    samples: dict[Name, list[str]] = {}
    corpora: dict[Name, entries.CorpusParams]
    translations: dict[Name, entries.TranslationParams] = {}
    concepts: dict[Name, entries.ConceptParams]
    methods: dict[Name, MethodSettings]
    decoder: Architecture
    training: Training
    decoding: PlusDecoding  # it has the keys of every method
    models: dict[Name, entries.ModelParams]
    datasets: dict[Name, entries.DatasetParams] = {}
    references: dict[Name, entries.ReferenceParams] = {}
    adapted_models: dict[Name, entries.AdaptedModelParams] = {}
    pairs: dict[Name, entries.PairParams] = {}
    paired_models: dict[Name, entries.PairedModelParams] = {}
    evaluations: dict[Name, entries.EvaluationParams] = {}
    scoring: entries.Scoring
    thumbnails: dict[Name, entries.ThumbnailParams] = {}
    maps: dict[Name, entries.MapParams] = {}
    reports: dict[Name, entries.ReportParams] = {}

    @property
    def model_names(self) -> list[str]:
        return [*self.models, *self.adapted_models, *self.paired_models]

    def training_of(self, model: str) -> Training:
        """The section `training`, under the fine-tuning defaults and the model's overrides."""
        entry = self.models.get(model) or self.paired_models[model]
        return self.training.but((FINE_TUNING if self._is_tuned(model) else {}) | entry.training)

    def _is_tuned(self, model: str) -> bool:
        return model in self.paired_models and self.paired_models[model].start != NO_FILE

    def late_translation(self, evaluation: str) -> entries.TranslationParams | None:
        output = layout.predictions(evaluation).as_posix()
        return next((entry for entry in self.translations.values() if entry.output == output), None)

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
        self._check_names()
        for name, model in self.models.items():
            self._check_learning("models", name, self.methods[model.method].prompts)
            if self.corpora[model.corpus].exact and self._is_papers(name):
                raise ValueError(
                    f"models.{name} is a paper's method, which learns from exact features only. "
                    f"Give it an entry of corpora without `exact`, or remove that of {model.corpus}"
                )
        for name, adapted in self.adapted_models.items():
            if self._is_papers(adapted.model):
                raise ValueError(f"adapted_models.{name}.model must be a `plus` model")
        for name, paired in self.paired_models.items():
            self._check_learning("paired_models", name, prompts=0)
            self._check_validation(f"paired_models.{name}.validation", paired)
        for name, evaluation in self.evaluations.items():
            self._check_evaluation(name, evaluation)
        trained = self.models or (self.paired_models and (self.corpora or self.evaluations))
        if self.reports and not trained:
            raise ValueError("there is nothing to report on: set reports to {}")
        return self

    def _check_names(self) -> None:
        for section, links in LINKS.items():
            for name, entry in getattr(self, section).items():
                for key, other in links.items():
                    _require(f"{section}.{name}.{key}", getattr(entry, key), getattr(self, other))
        for section, known in (("thumbnails", self.datasets), ("maps", self.references)):
            for name in getattr(self, section):
                _require(f"an entry of {section}", name, known)
        if twice := [name for name in self.model_names if self.model_names.count(name) > 1]:
            raise ValueError(f"two models have the name {twice[0]!r}")

    def _is_papers(self, model: str) -> bool:
        return self.methods[self.models[model].method].chosen_kind == "paper"

    def _check_learning(self, section: str, name: str, prompts: int) -> None:
        place, entry = f"{section}.{name}", getattr(self, section)[name]
        decoder = _overridden(f"{place}.decoder", self.decoder, entry.decoder)
        training = _overridden(f"{place}.training", self.training, entry.training)
        if self._is_tuned(name):
            return
        if not training.epochs:
            raise ValueError(f"{place} starts from nothing, and so needs 1 epoch or more")
        if not (decoder.cross_attention or prompts):
            raise ValueError(
                f"{place} has no prompts, and so would never see the picture: "
                "switch on decoder.cross_attention"
            )

    def _check_validation(self, place: str, model: entries.PairedModelParams) -> None:
        known = {NO_FILE: model.pairs} | {layout.pairs(x).as_posix(): x for x in self.pairs}
        _require(place, model.validation, known)
        learnt, validated = self.pairs[model.pairs], self.pairs[known[model.validation]]
        if not {*learnt.languages} & {*validated.languages}:
            raise ValueError(f"{place} is in none of the languages of its pairs")

    def _check_evaluation(self, name: str, evaluation: entries.EvaluationParams) -> None:
        place, references = f"evaluations.{name}", self.references[evaluation.references]
        languages = self._languages(evaluation.model)
        if evaluation.output == "untranslated":
            self._check_late_translation(name, evaluation.lang, languages)
        elif languages:
            _require(f"{place}.lang", evaluation.lang, languages)
        if (references.dataset, references.lang) != (evaluation.dataset, evaluation.lang):
            raise ValueError(
                f"{place} is for the data set {evaluation.dataset!r} in {evaluation.lang!r}, but "
                f"its references are for {references.dataset!r} in {references.lang!r}"
            )
        _overridden(f"{place}.decoding", self.decoding, evaluation.overrides)
        if unknown := evaluation.decoding.keys() - PlusDecoding.model_fields.keys():
            raise ValueError(f"{place}.decoding: {min(unknown)}: unknown param")

    def _check_late_translation(self, name: str, lang: str, languages: list[str]) -> None:
        entry, written = self.late_translation(name), layout.untranslated(name).as_posix()
        if not entry or entry.input != written:
            raise ValueError(
                f"evaluations.{name} is untranslated, so it needs an entry of translations with "
                f"the input {written} and the output {layout.predictions(name).as_posix()}"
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
        learnt, start = self.pairs[entry.pairs].languages, self.model_in(entry.start)
        if start and start not in self.paired_models:
            return list(dict.fromkeys(self._languages(start) + learnt))
        return [] if self._is_tuned(model) else learnt


def _overridden(place: str, section: S, overrides: Overrides) -> S:
    try:
        return section.but(overrides)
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
