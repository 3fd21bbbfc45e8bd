"""Copy the starter's photographs out of scikit-image."""

from .. import layout
from ..params import Params
from ..reading.samples import copy_samples


def main(params: Params, name: str) -> None:
    copy_samples(params.samples[name], layout.samples(name))
