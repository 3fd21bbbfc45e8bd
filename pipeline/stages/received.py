"""Keep what each text-only decoder receives of held-out pictures, for the report's maps."""

from .. import layout
from ..encoding.features import load_features, write_features
from ..params import Params
from ..reporting.received import received


def main(params: Params, name: str) -> None:
    media = load_features(layout.features("media", params.references[name].dataset))
    found = received(params.models, media, load_features(layout.features("references", name)))
    write_features(layout.features("received", name), media.backbone, media.space, found)
