"""Translate a corpus before training, or an evaluation's captions before scoring."""

from ..params import Params
from ..translation.translate import translate_file


def main(params: Params, name: str) -> None:
    translate_file(params.translations[name])
