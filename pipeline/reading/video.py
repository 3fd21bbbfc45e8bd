"""Choosing and decoding a video's frames. `video_process.py` runs this where it can do no harm."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

MAX_PIXELS = 40_000_000  # in a frame; 8K has 33 million
# FFmpeg also takes playlists, which would have it open other files and addresses.
CONTAINERS = "mov,matroska,avi,mpeg,mpegts,mpegvideo,asf,flv,ogg"


@dataclass(frozen=True)
class Plan:
    total: int  # frames in the video
    wanted: list[int]
    timed: bool = True  # whether every frame has a timestamp


def frame_indices(total: int, frames: int) -> list[int]:
    """The midpoints of equal intervals. A short clip repeats frames."""
    return [(2 * i + 1) * total // (2 * frames) for i in range(frames)]


def plan(path: Path, frames: int) -> Plan:
    """From the packets: headers often lack the count, and packets are far cheaper than frames."""
    with _open(path) as container:
        stream = _video_stream(container)
        if stream.width * stream.height > MAX_PIXELS:
            raise ValueError(
                f"{stream.width:,}×{stream.height:,} is past the limit of {MAX_PIXELS:,} pixels"
            )
        starts, stored, end, last = [], 0, 0.0, 0
        for packet in container.demux():
            if packet.size and packet.pts is not None:
                end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.size and packet.stream.index == stream.index:
                stored += not packet.is_corrupt
                if not packet.is_discard:  # as where a phone has trimmed the clip
                    starts.append(packet.pts)
                    last = packet.duration or 0
        # MP4 lists its frames, and Matroska its duration. The others' headers are estimates.
        kind = container.format.name
        if (kind.startswith("mov") and stored < len(stream.index_entries)) or (
            kind.startswith("matroska") and end < 0.9 * (container.duration or 0) / 1e6 - 0.5
        ):
            raise ValueError("the file is cut short")
    if not starts:
        raise ValueError("no frames")
    if None in starts:
        return Plan(len(starts), frame_indices(len(starts), frames), timed=False)
    times = np.sort(starts)
    gaps = np.diff(times)
    if not len(gaps) or gaps.max() <= 1.5 * gaps.min():
        return Plan(len(times), frame_indices(len(times), frames))
    # A variable frame rate: what is on the screen at the midpoints of equal times.
    moments = times[0] + (np.arange(frames) + 0.5) / frames * (times[-1] + last - times[0])
    return Plan(len(times), (np.searchsorted(times, moments, side="right") - 1).tolist())


def read_with_decord(path: Path, chosen: Plan) -> list[np.ndarray]:
    """It seeks, so it is the faster on a long video. It has no wheel for ARM, and no AV1."""
    if not chosen.timed:  # it seeks by them, and would return other frames without a word
        raise ValueError("decord needs timestamps")
    import decord

    decord.logging.set_level(decord.logging.QUIET)
    video = decord.VideoReader(str(path), num_threads=1)
    if len(video) != chosen.total:
        raise ValueError("decord counts the frames otherwise")
    return list(video.get_batch(chosen.wanted).asnumpy())  # each [height, width, 3]


def read_with_pyav(path: Path, chosen: Plan) -> list[np.ndarray]:
    found = {}
    with _open(path) as container:
        for index, frame in enumerate(container.decode(_video_stream(container))):
            if index in chosen.wanted:
                found[index] = np.asarray(frame.to_image().rotate(frame.rotation, expand=True))
            if index == chosen.wanted[-1]:
                return [found[wanted] for wanted in chosen.wanted]
    raise ValueError("frames are missing")


def _open(path: Path) -> Any:
    import av

    try:
        return av.open(str(path), container_options={"format_whitelist": CONTAINERS})
    except (av.InvalidDataError, av.ArgumentError, av.EOFError) as error:
        raise ValueError("damaged, or of an unknown format") from error


def _video_stream(container: Any) -> Any:
    for stream in container.streams.video:
        if not stream.disposition & stream.disposition.attached_pic:  # a song's cover
            return stream
    raise ValueError("no video stream")
