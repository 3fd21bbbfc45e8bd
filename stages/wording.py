"""Count a corpus's words and sentence lengths, for the report."""

from pipeline import layout, storage
from pipeline.params import Params
from pipeline.reporting.wording import wording
from pipeline.stage import run_stage


def main(params: Params, name: str) -> None:
    targets = storage.load(layout.targets(name), "targets")["sentences"]
    languages = {lang: wording(texts, lang) for lang, texts in targets.items()}
    storage.save(layout.exhibit("wording", name), "wording", languages=languages)


if __name__ == "__main__":
    run_stage(main)
