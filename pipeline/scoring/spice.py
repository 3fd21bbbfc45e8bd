"""SPICE, which needs Java and Stanford CoreNLP. pycocoevalcap downloads that on first use."""

import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path
from zipfile import BadZipFile

from pycocoevalcap.spice import spice

from ..errors import UserError, first_line
from .words import has_java

_WITHOUT = "To go without SPICE, set scoring.spice to false, or leave out --spice."


def spice_score(truth: list[list[str]], guesses: list[str]) -> float:
    if not has_java():
        raise UserError(f"SPICE needs Java, which is not installed. {_WITHOUT}")
    try:
        with redirect_stdout(sys.stderr):  # the download prints its progress
            scorer = spice.Spice()
    except (OSError, BadZipFile) as error:
        raise UserError(
            f"SPICE needs Stanford CoreNLP, and its download failed: {first_line(error)}. Put "
            "stanford-corenlp-3.6.0.jar and stanford-corenlp-3.6.0-models.jar into "
            f"{Path(spice.__file__).with_name('lib')}. {_WITHOUT}"
        ) from error
    try:
        captions = {number: [guess] for number, guess in enumerate(guesses)}
        return scorer.compute_score(dict(enumerate(truth)), captions)[0]
    except subprocess.CalledProcessError as error:
        raise UserError(
            f"SPICE's Java process stopped. It is made for Java 8, and asks for 8 GB. {_WITHOUT}"
        ) from error
