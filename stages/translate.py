"""Translate a corpus before training, or an evaluation's captions before scoring."""

from pipeline.params import Params
from pipeline.stage import run_stage
from pipeline.translation.translate import translate_file


def main(params: Params, name: str) -> None:
    translate_file(params.translations[name])


if __name__ == "__main__":
    run_stage(main)
