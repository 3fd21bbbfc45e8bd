"""From the numbers that a file stores to the sRGB colours that a viewer shows."""

import io
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms, ImageFilter
from PIL.TiffImagePlugin import BITSPERSAMPLE, PHOTOMETRIC_INTERPRETATION

UNSCALED = ("F", "I")  # modes of TIFF files that do not say which value is white
PQ, HLG = 16, 18  # HDR's two transfer functions, as ITU-T H.273 numbers them
BT2020 = 9  # its colour primaries, likewise
WHITE = 203  # the brightness of white paper in HDR, in cd/m² (ITU-R BT.2408)
KNEE = 0.6  # of white: light up to here is kept, and all that is brighter shares the rest
BT2020_TO_BT709 = np.array(  # for linear light (ITU-R BT.2407)
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)

Conversion = Callable[[Image.Image], Image.Image]


def as_srgb(image: Image.Image) -> Image.Image:
    """A new picture, with any transparency laid over white."""
    convert = _conversion(image) or (lambda stored: stored.convert("RGB"))
    if _is_deep(image):
        image = _to_eight_bits(image)
    if not image.has_transparency_data:
        return convert(image)
    clear = image.convert("RGBA")
    seen = convert(clear)
    seen.putalpha(clear.getchannel("A"))
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), seen).convert("RGB")


def has_own_colours(image: Image.Image) -> bool:
    """Whether its header gives its numbers another meaning than their mode's usual one."""
    return bool(_conversion(image)) or (_is_deep(image) and _grey_scale(image) != (8, False))


def _conversion(image: Image.Image) -> Conversion | None:
    if profile := image.info.get("icc_profile"):
        mode = "L" if Image.getmodebase(image.mode) == "L" else "RGB"
        return _from_profile(profile, "CMYK" if image.mode == "CMYK" else mode)
    coding = image.info.get("nclx_profile", {})  # HEIF's, as in a camera's .HIF
    if (transfer := coding.get("transfer_characteristics")) in (PQ, HLG):
        return _from_hdr_picture(transfer, coding["color_primaries"])
    return None


@lru_cache(16)
def _from_profile(profile: bytes, mode: str) -> Conversion | None:
    """None for any of the many profiles of sRGB itself, which differ only by their rounding."""
    try:
        srgb = ImageCms.createProfile("sRGB")
        transform = ImageCms.buildTransform(io.BytesIO(profile), srgb, mode, "RGB")
    except ImageCms.PyCMSError:  # damaged, or for another mode: a viewer ignores it too
        return None
    probe = Image.fromarray((255 * _lattice(18)).round().astype(np.uint8)).convert(mode)
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return (lambda image: transform.apply(image.convert(mode))) if abs(change).max() > 2 else None


@lru_cache(4)
def _from_hdr_picture(transfer: int, primaries: int) -> Conversion:
    """By a table, since a photograph's light would take gigabytes in floats."""
    table = ImageFilter.Color3DLUT(65, from_hdr(_lattice(65), transfer, primaries)[0])
    return lambda image: image.convert("RGB").filter(table)


def _lattice(steps: int) -> np.ndarray:
    """[1, steps³, 3]: evenly spaced colours from 0 to 1, with red changing fastest."""
    return np.indices((steps,) * 3, np.float32)[::-1].reshape(3, -1).T[None] / (steps - 1)


def _is_deep(image: Image.Image) -> bool:
    """Grey of more than eight bits, which Pillow's `convert` would clip."""
    return image.mode in UNSCALED or image.mode.startswith("I;16")


def _grey_scale(image: Image.Image) -> tuple[int, bool]:
    """How many bits a deep grey has beyond eight, and whether its zero is white."""
    tags = getattr(image, "tag_v2", {})
    return 4 if tags.get(BITSPERSAMPLE) == (12,) else 8, tags.get(PHOTOMETRIC_INTERPRETATION) == 0


def _to_eight_bits(image: Image.Image) -> Image.Image:
    spare, negative = _grey_scale(image)
    if image.mode in UNSCALED:  # white is 1 or 255 if the top is near or below it, else the top
        levels = np.nan_to_num(np.asarray(image, np.float32), nan=0, posinf=0, neginf=0)
        top = float(levels.max())
        white = next((usual for usual in (1, 255) if top <= 1.25 * usual), top)
        grey = (levels * (255 / white)).clip(0, 255).astype(np.uint8)
    else:
        grey = (np.asarray(image) >> spare).astype(np.uint8)
    return Image.fromarray(255 - grey if negative else grey)


def from_hdr(signal: np.ndarray, transfer: int, primaries: int) -> np.ndarray:
    """`signal` and the result are [height, width, 3], from 0 to 1."""
    light = (_pq_light(signal) if transfer == PQ else _hlg_light(signal)) / WHITE
    if primaries == BT2020:
        light = (light @ BT2020_TO_BT709.T).clip(min=0)
    # The three channels are dimmed alike, which keeps the hue of a highlight.
    excess = (light.max(axis=-1, keepdims=True) - KNEE).clip(min=0)
    light *= (KNEE + excess / (1 + excess / (1 - KNEE))) / (KNEE + excess)
    return light ** (1 / 2.4)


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
