"""Small copies of pictures and videos, so that a report needs no media."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from ..errors import UserError
from ..reading.media import read_frames
from ..reading.rows import ItemId

FRAMES = 4  # in a video's strip


def thumbnail(path: Path, side: int = 200) -> Image.Image:
    """A picture within a square, or a video's frames side by side."""
    frames = read_frames(path, FRAMES)
    side = side if len(frames) == 1 else side * 2 // 3
    for frame in frames:
        frame.thumbnail((side, side))
    return Image.fromarray(np.hstack([np.array(frame.resize(frames[0].size)) for frame in frames]))


def encoded_thumbnails(files: Mapping[ItemId, Path]) -> list[tuple[ItemId, str]]:
    """Each as WebP, in base 64."""
    found = []
    for item, path in tqdm(files.items(), "thumbnails", unit=" files", delay=2):
        try:
            thumbnail(path).save(buffer := io.BytesIO(), "WEBP", quality=70)
        except UserError as error:
            raise UserError(
                f"{path}: {error}. Restore it, or remove the data set's entry of thumbnails."
            ) from error
        found.append((item, base64.b64encode(buffer.getvalue()).decode()))
    return found
