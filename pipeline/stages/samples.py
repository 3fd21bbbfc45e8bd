"""Copy the starter's photographs out of scikit-image."""

import shutil
from importlib.metadata import distribution
from pathlib import Path

from .. import layout, storage
from ..errors import UserError
from ..params import Params


def main(params: Params, name: str) -> None:
    installed = Path(str(distribution("scikit-image").locate_file("skimage/data")))
    with storage.atomic(layout.samples(name)) as folder:
        folder.mkdir()
        for picture in params.samples[name]:
            if not (installed / picture).is_file():
                raise UserError(f"samples: scikit-image installs no picture named {picture}.")
            shutil.copyfile(installed / picture, folder / Path(picture).name)
