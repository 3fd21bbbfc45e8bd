"""The starter's photographs, which scikit-image installs."""

import shutil
from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path

from ..errors import UserError
from ..storage import atomic


def copy_samples(names: Sequence[str], folder: Path) -> None:
    installed = Path(str(distribution("scikit-image").locate_file("skimage/data")))
    with atomic(folder) as scratch:
        scratch.mkdir()
        for name in names:
            if not (installed / name).is_file():
                raise UserError(f"samples: scikit-image installs no picture named {name}.")
            shutil.copyfile(installed / name, scratch / Path(name).name)
