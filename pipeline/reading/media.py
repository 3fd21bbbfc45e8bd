"""Pictures and video frames, as a person sees them."""

import re
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ..errors import UserError, first_line
from .ids import VIDEO_TYPES


def is_video(path: Path) -> bool:
    return path.suffix.lower().removeprefix(".") in VIDEO_TYPES


def read_frames(path: Path, frames: int) -> list[Image.Image]:
    """One RGB image for a picture, and `frames` of them for a video."""
    try:
        return _read_video(path, frames) if is_video(path) else [_read_picture(path)]
    except Exception as error:  # decoders report damage with every type there is
        reason = re.sub(rf":? ?'?{re.escape(str(path))}'?", "", first_line(error))
        raise UserError(
            f"not a readable {'video' if is_video(path) else 'picture'} ({reason})"
        ) from error


def frame_indices(total: int, frames: int) -> list[int]:
    """The midpoints of equal intervals. A short clip repeats frames."""
    return [(2 * i + 1) * total // (2 * frames) for i in range(frames)]


def _read_picture(path: Path) -> Image.Image:
    with Image.open(path) as file:
        image = ImageOps.exif_transpose(file)
    if image.mode.startswith("I"):  # 16-bit grey, which convert() would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _read_video(path: Path, frames: int) -> list[Image.Image]:
    try:
        return read_with_decord(path, frames)
    except Exception:  # decord has no wheel for ARM and no AV1 decoder
        return read_with_pyav(path, frames)


def read_with_decord(path: Path, frames: int) -> list[Image.Image]:
    import decord

    decord.logging.set_level(decord.logging.QUIET)
    video = decord.VideoReader(str(path.absolute()), num_threads=1)
    batch = video.get_batch(frame_indices(len(video), frames)).asnumpy()  # [frames, h, w, 3]
    return [Image.fromarray(frame) for frame in batch]


def read_with_pyav(path: Path, frames: int) -> list[Image.Image]:
    import av

    with av.open(str(path.absolute())) as container:
        if not container.streams.video:
            raise ValueError("no video stream")
        # Headers often lack the count, and packets are far cheaper to count than frames.
        total = sum(packet.size > 0 for packet in container.demux(video=0))
    wanted = frame_indices(total, frames)
    with av.open(str(path.absolute())) as container:
        found = {
            index: frame.to_image().rotate(frame.rotation, expand=True)
            for index, frame in enumerate(container.decode(video=0))
            if index in wanted
        }
    if len(found) < len(set(wanted)):
        raise ValueError("frames are missing")
    return [found[index] for index in wanted]
