"""A video's frames as a player shows them. `video_process.py` runs this where it can do no harm."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..errors import UserError
from .colours import HLG, PQ, from_hdr
from .video_length import is_cut_short

MAX_PIXELS = 40_000_000  # in a frame; 8K has 33 million
LONGEST_SIDE = 1_920  # a larger frame is shrunk: eight of 4K would take 200 MB
# FFmpeg also takes playlists, which would have it open other files and addresses.
CONTAINERS = "mov,matroska,avi,mpeg,mpegts,mpegvideo,asf,flv,ogg"
# These store when each frame is shown. For the others FFmpeg guesses, wrongly with B-frames.
TIMED = ("mov", "matroska", "mpegts", "flv")
CUT_SHORT = "the file is cut short"

Stops = list[tuple[int, int]]  # for each frame, the number of its keyframe's packet, and its time


@dataclass(frozen=True)
class Plan:
    total: int  # frames in the video
    wanted: list[int]
    stops: Stops | None = None  # where the timestamps can be trusted
    suits_decord: bool = False


def frame_indices(total: int, frames: int) -> list[int]:
    """The midpoints of equal intervals. A short clip repeats frames."""
    return [(2 * i + 1) * total // (2 * frames) for i in range(frames)]


def plan(path: Path, frames: int) -> Plan:
    """From the packets: headers often lack the count, and packets are far cheaper than frames."""
    if not path.stat().st_size:
        raise UserError("the file is empty")
    if is_cut_short(path):
        raise UserError(CUT_SHORT)
    with _stream_of(path) as stream:
        container, kind = stream.container, stream.container.format.name.split(",")[0]
        if stream.width * stream.height > MAX_PIXELS:
            size = f"{stream.width:,}×{stream.height:,}"
            raise UserError(f"{size} is past the limit of {MAX_PIXELS:,} pixels")
        plain = kind == "mov" and stream.codec_context.name == "h264"
        starts, keyframes, number, stored, end, last = [], {}, 0, 0, 0.0, 0
        for packet in container.demux():
            if packet.size and packet.pts is not None:
                end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream.index != stream.index:
                continue
            if packet.size:
                stored += not packet.is_corrupt
                if packet.is_keyframe:
                    keyframes[number] = packet.pts
                    plain = plain and _starts_afresh(bytes(packet))
                if not packet.is_discard:  # as where a phone has trimmed the clip
                    starts.append(packet.pts)
                    last = packet.duration or 0
            number += 1
        # Without a size, MP4 still lists its frames, and Matroska and FLV may state a duration.
        if (kind == "mov" and stored < len(stream.index_entries)) or (
            kind in ("matroska", "flv") and end < 0.9 * (container.duration or 0) / 1e6 - 0.5
        ):
            raise UserError(CUT_SHORT)
    if not starts:
        raise UserError("it has no frames")
    total = len(starts)
    if None in starts or None in keyframes.values():
        return Plan(total, frame_indices(total, frames))
    times = np.sort(starts)
    # The clock of an MPEG stream jumps where two recordings were joined.
    wanted = frame_indices(total, frames) if "mpeg" in kind else _by_time(times, last, frames)
    rising = all(early < late for early, late in pairwise(keyframes.values()))
    if kind not in TIMED or not rising or len(set(starts)) < total:
        return Plan(total, wanted)
    stops = [
        (max((n for n, shown in keyframes.items() if shown <= time), default=0), time)
        for time in times[wanted].tolist()
    ]
    return Plan(total, wanted, stops, plain and stored == total)


def _by_time(times: np.ndarray, last: int, frames: int) -> list[int]:
    """The frames on the screen at the midpoints of equal times. `last` is the last one's length."""
    gaps = np.diff(times)
    if not len(gaps) or gaps.max() <= 1.5 * gaps.min():
        return frame_indices(len(times), frames)
    moments = times[0] + (np.arange(frames) + 0.5) / frames * (times[-1] + last - times[0])
    return (np.searchsorted(times, moments, side="right") - 1).tolist()


def _starts_afresh(packet: bytes) -> bool:
    """Whether an H.264 keyframe is an IDR picture, across which no frame refers to another."""
    place = 0
    while place + 4 < len(packet):  # units of a length in four bytes, then a type in five bits
        if packet[place + 4] & 31 == 5:
            return True
        place += 4 + int.from_bytes(packet[place : place + 4])
    return False


def read_with_decord(path: Path, chosen: Plan) -> list[np.ndarray]:
    """For plain H.264 in MP4 or MOV. Elsewhere decord returns other frames without a word."""
    with _stream_of(path) as stream:
        if not (chosen.suits_decord and _is_shown_as_stored(stream)):
            raise UserError("decord is not exact on this video")
    import decord

    decord.logging.set_level(decord.logging.QUIET)
    video = decord.VideoReader(str(path), num_threads=1)
    if len(video) != chosen.total:
        raise UserError("decord counts the frames otherwise")
    return list(video.get_batch(chosen.wanted).asnumpy())  # each [height, width, 3]


def read_with_pyav(path: Path, chosen: Plan) -> list[np.ndarray]:
    if chosen.stops and (found := _read_from_keyframes(path, chosen.stops)):
        return found
    found, total = _read_in_order(path, chosen.wanted)
    if total != chosen.total:  # as where a camcorder stores each frame as two fields
        found, _ = _read_in_order(path, [n * total // chosen.total for n in chosen.wanted])
    if not found:
        raise UserError("it has no frames")
    return found


def _read_from_keyframes(path: Path, stops: Stops) -> list[np.ndarray] | None:
    """Decodes only the packets that lead to the wanted frames. None if one does not appear."""
    found: list[np.ndarray] = []
    with _stream_of(path) as stream:
        for number, packet in enumerate(stream.container.demux(stream)):
            if number == (keyframe := stops[len(found)][0]):
                stream.codec_context.flush_buffers()
            for frame in packet.decode() if number >= keyframe else ():
                while frame.pts == stops[len(found)][1]:
                    found.append(_as_shown(frame, stream))
                    if len(found) == len(stops):
                        return found
    return None


def _read_in_order(path: Path, wanted: list[int]) -> tuple[list[np.ndarray], int]:
    """Decodes every frame. Returns the wanted ones, and how many there were."""
    found, total = [], 0
    with _stream_of(path) as stream:
        for frame in stream.container.decode(stream):
            found += [_as_shown(frame, stream) for number in wanted if number == total]
            total += 1
    return found, total


@contextmanager
def _stream_of(path: Path) -> Iterator[Any]:
    import av

    try:
        container = av.open(str(path), container_options={"format_whitelist": CONTAINERS})
    except (av.InvalidDataError, av.ArgumentError, av.EOFError) as error:
        raise UserError("the file is damaged, or of an unknown format") from error
    with container:
        cover = av.stream.Disposition.attached_pic  # of a song
        if not (streams := [x for x in container.streams.video if not x.disposition & cover]):
            raise UserError("it has sound or text, but no picture")
        yield streams[0]


def _as_shown(frame: Any, stream: Any) -> np.ndarray:
    """Upright, in its true shape, and in ordinary colours: [height, width, 3] in uint8."""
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


def _is_shown_as_stored(stream: Any) -> bool:
    frame = next(stream.container.decode(stream))
    ordinary = frame.format.name == "yuv420p" and frame.color_trc not in (PQ, HLG)
    upright = not frame.rotation and not _is_mirrored(frame)
    return ordinary and upright and _size(frame, stream) == (frame.width, frame.height)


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
