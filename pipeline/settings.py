"""The sections of params.yaml that describe a model, and so travel in its folder."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from .errors import warn
from .languages import is_language, language, primary

Share = Annotated[float, Field(ge=0, lt=1)]
MAX_TOKENS = 256  # rows of the position embedding
LONGEST = MAX_TOKENS - 1  # the most tokens that a decoder can be trained on


class Section(BaseModel):
    # Strict, so that `true` or "5" is never taken for a number.
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    def but(self, overrides: Mapping[str, Any]) -> Self:
        """A checked copy with these keys changed."""
        return self.model_validate(self.model_dump() | dict(overrides))


class MethodSettings(Section):
    prompts: NonNegativeInt  # K, for concept prompts (CP); 0 is off
    neighbours: PositiveInt  # N, for input augmentation (IA); 1 is off
    noise: NonNegativeFloat  # ε, for feature augmentation (FA); 0 is off
    memory: bool = False  # without a `kind`: True is `plus`, and False is `paper`
    corpus_lengths: bool = False  # take the length limits from the text, not from the params
    kind: str | None = None  # paper, plus, or the name of a file in methods/custom
    options: dict[str, bool | int | float | str] = {}  # for such a file to read

    @property
    def chosen_kind(self) -> str:
        return self.kind or ("plus" if self.memory else "paper")


NO_METHOD = MethodSettings(prompts=0, neighbours=1, noise=0.0)


class Architecture(Section):
    kind: Literal["transformer", "lstm"] = "transformer"
    layers: PositiveInt
    width: PositiveInt
    heads: PositiveInt
    feedforward: PositiveInt
    dropout: Share = 0.1
    language_embedding: bool = True
    cross_attention: bool = True

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.kind == "transformer" and self.width % self.heads:
            raise ValueError(f"width {self.width} is no multiple of heads {self.heads}")
        return self


class Training(Section):
    epochs: NonNegativeInt  # 0 is for a `plus` model that only keeps its pairs
    max_steps: PositiveInt | None = None  # ends the epochs early; the schedule then ends there too
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    schedule: Literal["constant", "linear"] = "constant"
    warmup: Share = 0.1
    weight_decay: NonNegativeFloat = 0.01
    label_smoothing: Share = 0.1
    max_length: Annotated[int, Field(gt=0, lt=MAX_TOKENS)] = 40
    seed: NonNegativeInt = 0
    keep_pairs: bool = Field(default=False, exclude=True, repr=False)  # of 0.2.0, and ignored


# The paper's, for a model with a `start`. On 60 pictures, a tenfold rate did harm from the second
# epoch on.
FINE_TUNING: dict[str, Any] = {"learning_rate": 1e-5, "warmup": 0.0, "schedule": "constant"}


def _standard_keys(limits: dict[str, int]) -> dict[str, int]:
    """`ZH` and `zho` are `zh`. Where both spellings are given, the standard one holds."""
    standard = {language(k) if is_language(k) else k.lower(): n for k, n in limits.items()}
    return standard | {key: limit for key, limit in limits.items() if key in standard}


Limits = Annotated[dict[str, Annotated[int, Field(lt=MAX_TOKENS)]], AfterValidator(_standard_keys)]


class Decoding(Section):
    """What every method reads. A method that reads more has a subclass."""

    beam_size: PositiveInt = 3
    length_penalty: float = 1.0
    min_length: PositiveInt = 5
    max_length: Limits = {"default": 20, "zh": 30}
    rerank: dict[str, float] = {}  # the weight of each file in methods/rerankers that is used

    @property
    def beams(self) -> int:
        return self.beam_size

    @property
    def scorers(self) -> dict[str, float]:
        """The weight of each file in methods/scorers that is used."""
        return {"likelihood": 1.0}

    @classmethod
    def of(cls, section: "Decoding") -> Self:
        """The keys of a section that this kind has. The others are another method's."""
        return cls(**section.model_dump(include=set(cls.model_fields)))

    @model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        if "default" not in self.max_length:
            raise ValueError("max_length needs a `default` entry")
        if min(self.max_length.values()) < self.min_length:
            raise ValueError("max_length is below min_length")
        return self

    def but(self, overrides: Mapping[str, Any]) -> Self:
        """A length limit that is given alone moves the other, which a corpus may have set."""
        keys = dict(overrides)
        if "max_length" in keys and "min_length" not in keys:
            most = super().but(keys | {"min_length": 1}).max_length
            keys["min_length"] = min(self.min_length, *most.values())
        elif "min_length" in keys and "max_length" not in keys:
            least = super().but(keys | {"max_length": {"default": LONGEST}}).min_length
            keys["max_length"] = {lang: max(n, least) for lang, n in self.max_length.items()}
        return super().but(keys)

    def warn_of_unknown_languages(self, place: str) -> None:
        for key in self.max_length:
            if key != "default" and not is_language(key):
                warn(f"{place}.max_length.{key} has no effect: use a code such as en, zh or de.")

    def limit(self, lang: str) -> int:
        limits = self.max_length
        return limits.get(lang) or limits.get(primary(lang)) or limits["default"]
