"""A decoded frame as a player shows it: upright, in its true shape, and in ordinary colours."""

from typing import Any

import numpy as np
from PIL import Image

LONGEST_SIDE = 1_920  # a larger frame is shrunk: eight of 4K would take 200 MB
PQ, HLG = 16, 18  # HDR's two transfer functions, as ITU-T H.273 numbers them
BT2020 = 9  # its colour primaries, likewise
WHITE = 203  # the brightness of white paper in HDR, in cd/m² (ITU-R BT.2408)
KNEE = 0.6  # of white: light up to here is kept, and all that is brighter shares the rest
BT2020_TO_BT709 = np.array(  # for linear light (ITU-R BT.2407)
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def as_displayed(frame: Any, stream: Any) -> np.ndarray:
    """PyAV's frame as [height, width, 3] in uint8."""
    size = _size(frame, stream)
    image = (
        _from_hdr(frame, *size) if frame.color_trc in (PQ, HLG) else frame.to_image().resize(size)
    )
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


def _from_hdr(frame: Any, width: int, height: int) -> Image.Image:
    deep = frame.to_ndarray(format="rgb48le", width=width, height=height)
    signal = deep / np.float32(65535)  # [height, width, 3]
    light = (_pq_light(signal) if frame.color_trc == PQ else _hlg_light(signal)) / WHITE
    if frame.color_primaries == BT2020:
        light = (light @ BT2020_TO_BT709.T).clip(min=0)
    # The three channels are dimmed alike, which keeps the hue of a highlight.
    excess = (light.max(axis=-1, keepdims=True) - KNEE).clip(min=0)
    light *= (KNEE + excess / (1 + excess / (1 - KNEE))) / (KNEE + excess)
    return Image.fromarray((255 * light ** (1 / 2.4)).round().astype(np.uint8))


def _pq_light(signal: np.ndarray) -> np.ndarray:
    """In cd/m², by ITU-R BT.2100's table 4."""
    root = signal ** (1 / 78.84375)
    ratio = (root - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * root)
    return 10_000 * ratio ** (1 / 0.1593017578125)


def _hlg_light(signal: np.ndarray) -> np.ndarray:
    """In cd/m² on a screen of 1,000, by ITU-R BT.2100's table 5."""
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(signal <= 0.5, signal**2 / 3, bright)
    luminance = scene @ np.array([[0.2627], [0.6780], [0.0593]], np.float32)
    return 1_000 * luminance**0.2 * scene
