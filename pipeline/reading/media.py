"""Pictures and video frames, as a person sees them. A file's content says which it is."""

import io
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, TiffImagePlugin

from ..errors import UserError
from ..storage import file_hash
from .colours import UNSCALED, as_srgb, has_own_colours
from .ids import VIDEO_TYPES
from .video_length import is_cut_short
from .video_process import DAMAGED, read_video

# Pillow knows many more. Some run other programs, and one would claim MPEG videos.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "TIFF")
MAX_PIXELS = 250_000_000  # the largest phone cameras have 200 million
MAX_ASPECT = 1_000  # a backbone that scales the short side would make a thinner picture enormous
LONGEST_SIDE = 4_096  # a larger picture is shrunk as it is read, so that a batch stays small
JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
PAST_LIMITS = f"past the limit of {MAX_PIXELS:,} pixels, or of {MAX_ASPECT:,} to 1"

Pixels = Image.Image | np.ndarray  # a picture that a program holds in memory


def is_video(path: Path) -> bool:
    """Whether it is no picture, whatever its extension says."""
    try:
        _open(path).close()
    except Exception as error:  # any other is of a picture, though one that will not be read
        return isinstance(error, Image.UnidentifiedImageError)
    return False


def content_key(path: Path, frames: int) -> str:
    """A file's key in the embedding cache."""
    plain, unscaled, own_colours, video = possible_keys(file_hash(path), frames)
    if is_video(path):  # the cache may hold the start of a cut one, from an earlier release
        return f"{plain}/cut" if is_cut_short(path) else video
    with suppress(Exception), _open(path) as image:  # a damaged file is reported when it is read
        if has_own_colours(image):
            return own_colours
        if image.mode in UNSCALED:
            return unscaled
    return plain


def possible_keys(digest: str, frames: int) -> tuple[str, str, str, str]:
    """Three of a picture, the newest last, and one of a video.

    Files that come to give other pixels get a new version. The others' features then stay valid.
    """
    return digest, f"{digest}/v2", f"{digest}/v3", f"{digest}/{frames}/v2"


def read_frames(path: Path, frames: int) -> list[Image.Image]:
    """One RGB image for a picture, and `frames` of them for a video."""
    try:
        if is_video(path):
            return [*map(Image.fromarray, read_video(path, frames))]
        return [_read_picture(path)]
    except Exception as error:  # decoders report damage with every type there is
        kind = "video" if path.suffix.lower().removeprefix(".") in VIDEO_TYPES else "picture"
        raise _unreadable(kind, error) from error


def read_pixels(given: Pixels) -> Image.Image:
    """As its file would be read. `given` is left as it is."""
    try:
        image = _from_array(given) if isinstance(given, np.ndarray) else given
        return _as_seen(image)
    except (UserError, OSError, ValueError) as error:  # Pillow reads an opened file only now
        raise _unreadable("picture", error) from error


def _from_array(array: np.ndarray) -> Image.Image:
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))):
        raise UserError(
            f"the shape is {array.shape}; use [height, width] or [height, width, 1, 3 or 4], "
            "and a list for several pictures"
        )
    if array.dtype.kind in "fb" and array.min() >= 0 and array.max() <= 1:
        array = (array * 255.0).round().astype(np.uint8)
    if array.dtype != np.uint8:
        raise UserError(f"the values are {array.dtype}; use uint8, or floats from 0 to 1")
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)


def _unreadable(kind: str, error: Exception) -> UserError:
    """A decoder's own words mean nothing to a user, so they are never quoted."""
    reason = DAMAGED
    if isinstance(error, UserError):
        reason = str(error)
    elif isinstance(error, Image.DecompressionBombError):
        reason = f"it is {PAST_LIMITS}"
    elif isinstance(error, OSError) and error.filename:  # the system's, as for a missing file
        reason = str(error.strerror).lower()
    return UserError(f"not a readable {kind} ({reason})")


@cache
def _prepare_pillow() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener()
    if Image.MAX_IMAGE_PIXELS is not None:  # its own limit would refuse a phone's photograph
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
    # It can unpack deep grey TIFFs in either byte order and polarity, but lists only some.
    for order, deep in ((b"II", "I;16"), (b"MM", "I;16B")):
        for polarity in (0, 1):
            for bits, modes in ((12, ("I;16", "I;12")), (16, (deep, deep))):
                TiffImagePlugin.OPEN_INFO.setdefault((order, polarity, (1,), 1, (bits,), ()), modes)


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
        return _as_seen(image, draft=True)


def _as_seen(image: Image.Image, draft: bool = False) -> Image.Image:
    """A new picture: upright, in sRGB and of a bounded size. A `draft` changes `image` itself."""
    width, height = image.size
    if not 0 < width * height <= MAX_PIXELS or max(image.size) > MAX_ASPECT * min(image.size):
        raise UserError(f"{width:,}×{height:,} is {PAST_LIMITS}")
    if draft and max(image.size) > LONGEST_SIDE:  # JPEG can decode at a lower size
        image.draft(None, (width // 4, height // 4))
    image.load()
    seen = as_srgb(image)
    seen.info = {k: v for k, v in image.info.items() if "exif" in k or "xmp" in k}
    with suppress(Exception):  # after turning it, Pillow writes the tags back, and one may be bad
        ImageOps.exif_transpose(seen, in_place=True)
    seen.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return seen
