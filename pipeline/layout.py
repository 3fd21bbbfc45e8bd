"""Where a project's stages write. dvc.yaml spells the same paths, and data/README.md explains."""

from collections.abc import Callable
from pathlib import Path

DATA = Path("data")
FEATURES = DATA / "features"
STAMPS = DATA / "inputs"


def _place(pattern: str) -> Callable[..., Path]:
    """A function from the name of an entry in params.yaml to its path."""
    return lambda *names: DATA / pattern.format(*names)


samples = _place("samples/{}")
source = _place("corpora/{}/source.json")
targets = _place("corpora/{}/targets.json")
translation = _place("translations/{}.json")
concepts = _place("concepts/{}.json")
index = _place("indexes/{}.h5")
dataset = _place("datasets/{}.json")
references = _place("references/{}.json")
pairs = _place("pairs/{}")
report = _place("report/{}.html")

# By a kind, and then the entry.
features = _place("features/{}/{}.h5")  # captions, concepts, media, references or received
exhibit = _place("exhibits/{}/{}.json")  # for the report: clues, scores, thumbnails or wording

# By model.
vocabulary = _place("vocabularies/{}.json")
neighbours = _place("neighbours/{}.h5")
checkpoint = _place("checkpoints/{}.safetensors")  # no output: DVC deletes those before a stage
decoder = _place("decoders/{}.safetensors")
curve = _place("curves/{}.json")
model = _place("models/{}")
seen = _place("seen/{}.json")

# By evaluation.
untranslated = _place("results/{}/untranslated.json")
predictions = _place("results/{}/predictions.json")
metrics = _place("results/{}/metrics.json")


def text_data(model: str, corpus: str, concepts: str) -> tuple[Path, Path, Path, Path, Path]:
    """What a text-only model learns from, in the order of `TextData.load`."""
    embedded = features("captions", corpus), features("concepts", concepts)
    return source(corpus), targets(corpus), vocabulary(model), *embedded
