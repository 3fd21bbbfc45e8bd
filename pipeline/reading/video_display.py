"""A decoded frame as a player shows it: upright, in its true shape, and in ordinary colours."""

from typing import Any

import numpy as np
from PIL import Image

from .colours import HLG, PQ, from_hdr

LONGEST_SIDE = 1_920  # a larger frame is shrunk: eight of 4K would take 200 MB


def as_displayed(frame: Any, stream: Any) -> np.ndarray:
    """PyAV's frame as [height, width, 3] in uint8."""
    width, height = _size(frame, stream)
    if frame.color_trc in (PQ, HLG):
        signal = frame.to_ndarray(format="rgb48le", width=width, height=height) / np.float32(65535)
        seen = from_hdr(signal, frame.color_trc, frame.color_primaries)
        image = Image.fromarray((255 * seen).round().astype(np.uint8))
    else:
        image = frame.to_image().resize((width, height))
    if _is_mirrored(frame):  # `rotation` follows the top edge, so what remains is this flip
        image = image.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    return np.asarray(image.rotate(frame.rotation, expand=True))


def is_displayed_as_stored(frame: Any, stream: Any) -> bool:
    return (
        frame.format.name == "yuv420p"
        and frame.color_trc not in (PQ, HLG)
        and _size(frame, stream) == (frame.width, frame.height)
        and not frame.rotation
        and not _is_mirrored(frame)
    )


def _size(frame: Any, stream: Any) -> tuple[int, int]:
    """With square pixels, before any rotation."""
    width = frame.width * (stream.sample_aspect_ratio or 1)
    scale = min(1, LONGEST_SIDE / max(width, frame.height))
    return round(width * scale) or 1, round(frame.height * scale) or 1


def _is_mirrored(frame: Any) -> bool:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False
    a, b, _, c, d, *_ = np.frombuffer(matrix, np.int32).tolist()
    return a * d < b * c
