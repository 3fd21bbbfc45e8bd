"""Where a project's stages write. dvc.yaml spells the same paths."""

from pathlib import Path

DATA = Path("data")
FEATURES = DATA / "features"
STAMPS = DATA / "inputs"


def stamp(stage: str, entry: str | None) -> Path:
    """A stage that reads nothing from outside has one stamp for all its entries."""
    return STAMPS / (f"{stage}/{entry}.json" if entry else f"{stage}.json")


def samples(name: str) -> Path:
    return DATA / "samples" / name


def source(corpus: str) -> Path:
    return DATA / "corpora" / corpus / "source.json"


def targets(corpus: str) -> Path:
    return DATA / "corpora" / corpus / "targets.json"


def concepts(name: str) -> Path:
    return DATA / "concepts" / f"{name}.json"


def vocabulary(model: str) -> Path:
    return DATA / "vocabularies" / f"{model}.json"


def features(kind: str, name: str) -> Path:
    """`kind` is captions, concepts, media, references or received."""
    return FEATURES / kind / f"{name}.h5"


def seen(model: str) -> Path:
    return DATA / "seen" / f"{model}.json"


def index(corpus: str) -> Path:
    return DATA / "indexes" / f"{corpus}.h5"


def neighbours(model: str) -> Path:
    return DATA / "neighbours" / f"{model}.h5"


def checkpoint(model: str) -> Path:
    """No stage's output, because DVC deletes those before it runs the stage."""
    return DATA / "checkpoints" / f"{model}.safetensors"


def text_data(model: str, corpus: str, concepts: str) -> tuple[Path, Path, Path, Path, Path]:
    """What a text-only model learns from, in the order of `TextData.load`."""
    embedded = features("captions", corpus), features("concepts", concepts)
    return source(corpus), targets(corpus), vocabulary(model), *embedded


def decoder(model: str) -> Path:
    return DATA / "decoders" / f"{model}.safetensors"


def model(name: str) -> Path:
    return DATA / "models" / name


def curve(model: str) -> Path:
    return DATA / "curves" / f"{model}.json"


def dataset(name: str) -> Path:
    return DATA / "datasets" / f"{name}.json"


def references(name: str) -> Path:
    return DATA / "references" / f"{name}.json"


def pairs(name: str) -> Path:
    return DATA / "pairs" / name


def translation(name: str) -> Path:
    return DATA / "translations" / f"{name}.json"


def untranslated(evaluation: str) -> Path:
    return DATA / "results" / evaluation / "untranslated.json"


def predictions(evaluation: str) -> Path:
    return DATA / "results" / evaluation / "predictions.json"


def metrics(evaluation: str) -> Path:
    return DATA / "results" / evaluation / "metrics.json"


def exhibit(kind: str, name: str) -> Path:
    """An exhibit is a file for the report and `multicap results`. Its `kind` is one of:

    clues       what led to each caption: its prompts, nearest sentences and confidence
    scores      each caption with its references and its own CIDEr
    thumbnails  small copies of the pictures, and the names of unreadable files
    wording     a corpus's commonest words and sentence lengths
    """
    return DATA / "exhibits" / kind / f"{name}.json"


def report(name: str) -> Path:
    return DATA / "report" / f"{name}.html"
