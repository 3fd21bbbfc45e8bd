"""Cut a BERT vocabulary down to the pieces that a model's text uses."""

from pipeline import layout, storage
from pipeline.params import Params
from pipeline.stage import run_stage
from pipeline.text.vocabulary import build_vocabulary


def main(params: Params, name: str) -> None:
    entry = params.models[name]
    targets = storage.load(layout.targets(entry.corpus), "targets")
    texts, cells = targets["sentences"], targets.get("facts")
    build_vocabulary(entry.vocabulary, texts, entry.languages, cells).save(layout.vocabulary(name))


if __name__ == "__main__":
    run_stage(main)
