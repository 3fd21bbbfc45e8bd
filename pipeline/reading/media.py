"""Pictures and video frames, as a person sees them. A file's content says which it is."""

import io
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ..errors import UserError, first_line
from ..storage import file_hash
from .ids import VIDEO_TYPES
from .video_process import read_video

# Pillow knows many more. Some run other programs, and one would claim MPEG videos.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "TIFF")
MAX_PIXELS = 250_000_000  # the largest phone cameras have 200 million
MAX_ASPECT = 1_000  # a backbone that scales the short side would make a thinner picture enormous
LONGEST_SIDE = 4_096  # a larger picture is shrunk as it is read, so that a batch stays small
JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
_UNSCALED = ("F", "I")  # modes of TIFF files that do not say which value is white


def is_video(path: Path) -> bool:
    """Whether it is no picture, whatever its extension says."""
    try:
        _open(path).close()
    except Image.UnidentifiedImageError:
        return True
    except Exception:  # a picture, though one that will not be read
        return False
    return False


def content_key(path: Path, frames: int) -> str:
    """A file's key in the embedding cache."""
    picture, unscaled, video = possible_keys(file_hash(path), frames)
    if is_video(path):
        return video
    with suppress(Exception), _open(path) as image:  # a damaged file is reported when it is read
        return unscaled if image.mode in _UNSCALED else picture
    return picture


def possible_keys(digest: str, frames: int) -> tuple[str, str, str]:
    """Of a picture, a TIFF of floats or 32-bit numbers, and a video.

    Raise a version when such files give other pixels. The others' features then stay valid.
    """
    return digest, f"{digest}/v2", f"{digest}/{frames}/v2"


def read_frames(path: Path, frames: int) -> list[Image.Image]:
    """One RGB image for a picture, and `frames` of them for a video."""
    try:
        if is_video(path):
            return [*map(Image.fromarray, read_video(path, frames))]
        return [_read_picture(path)]
    except Exception as error:  # decoders report damage with every type there is
        reason = re.sub(rf":? ?'?{re.escape(str(path))}'?", "", first_line(error))
        kind = "video" if path.suffix.lower().removeprefix(".") in VIDEO_TYPES else "picture"
        raise UserError(f"not a readable {kind} ({reason})") from error


@cache
def _prepare_pillow() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener()
    if Image.MAX_IMAGE_PIXELS is not None:  # its own limit would refuse a phone's photograph
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def _open(path: Path | io.BytesIO) -> Image.Image:
    """Reads the header alone."""
    _prepare_pillow()
    return Image.open(path, formats=FORMATS)


def _read_picture(path: Path) -> Image.Image:
    try:
        return _decode(path)
    except OSError:
        # Some cameras leave out a JPEG's end marker. With one added, a cut-off JPEG decodes too,
        # but it differs from a whole one in that more bytes before the marker change its pixels.
        if (content := path.read_bytes()).startswith(JPEG_START):
            ends = JPEG_END, bytes(range(1, 255)) + JPEG_END
            ended, padded = (_decode(io.BytesIO(content + end)) for end in ends)
            if ended == padded:
                return ended
        raise


def _decode(file: Path | io.BytesIO) -> Image.Image:
    with _open(file) as image:
        check_size(image)
        if max(image.size) > LONGEST_SIDE:  # JPEG can decode at a lower size
            image.draft(None, (image.width // 4, image.height // 4))
        return as_seen(image)


def check_size(image: Image.Image) -> None:
    width, height = image.size
    if not 0 < width * height <= MAX_PIXELS or max(image.size) > MAX_ASPECT * min(image.size):
        raise ValueError(
            f"{width:,}×{height:,} is past the limit of {MAX_PIXELS:,} pixels, "
            f"or of {MAX_ASPECT:,} to 1"
        )


def as_seen(image: Image.Image) -> Image.Image:
    """Upright, in RGB and of a bounded size. `image` is changed."""
    image.load()
    with suppress(Exception):  # after turning it, Pillow writes the tags back, and one may be bad
        ImageOps.exif_transpose(image, in_place=True)
    seen = _as_rgb(image)
    seen.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return seen


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode in _UNSCALED:
        image = _to_eight_bits(np.asarray(image))
    elif image.mode.startswith("I;16"):  # deep grey, which convert() would clip
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _to_eight_bits(levels: np.ndarray) -> Image.Image:
    """White is 1 or 255 if the brightest pixel is near or below it, and else that pixel."""
    levels = np.nan_to_num(levels.astype(np.float32), nan=0, posinf=0, neginf=0)
    top = float(levels.max())
    white = next((usual for usual in (1, 255) if top <= 1.25 * usual), top)  # a filter overshoots
    return Image.fromarray((levels * (255 / white)).clip(0, 255).astype(np.uint8))
