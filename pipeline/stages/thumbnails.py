"""Shrink a data set's pictures and videos, so that the report needs no media."""

import base64
import io
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from .. import layout, storage
from ..encoding.features import load_features
from ..errors import UserError
from ..params import Params
from ..reading.dataset import sample_items
from ..reading.media import read_frames

SIDE, FRAMES = 200, 4  # pixels of a picture, and frames in a video's strip


def main(params: Params, name: str) -> None:
    files = dict(storage.load(layout.dataset(name), "dataset")["items"])
    readable = load_features(layout.features("media", name)).ids
    items = tqdm(sample_items(readable, 0, params.thumbnails[name].limit), "thumbnails", delay=2)
    found = [(item, _thumbnail(Path(params.datasets[name].media, files[item]))) for item in items]
    skipped = sorted(files[item] for item in files.keys() - set(readable))
    storage.save(layout.exhibit("thumbnails", name), "thumbnails", items=found, skipped=skipped)


def _thumbnail(path: Path) -> str:
    """A picture within a square, or a video's frames side by side. As WebP, in base 64."""
    try:
        frames = read_frames(path, FRAMES)
    except UserError as error:
        remedy = "Restore it, or remove the data set's entry of thumbnails."
        raise UserError(f"{path}: {error}. {remedy}") from error
    side = SIDE if len(frames) == 1 else SIDE * 2 // 3
    for frame in frames:
        frame.thumbnail((side, side))
    strip = np.hstack([np.array(frame.resize(frames[0].size)) for frame in frames])
    Image.fromarray(strip).save(buffer := io.BytesIO(), "WEBP", quality=70)
    return base64.b64encode(buffer.getvalue()).decode()
