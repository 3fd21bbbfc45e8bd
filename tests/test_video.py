import os
import random
import sys
import time
from fractions import Fraction

import av
import numpy as np
import pytest
import tiny

from multicap import UserError
from multicap.reading import video, video_process
from multicap.reading.media import read_frames


def frame_numbers(frames):
    return [round(np.asarray(frame).mean() / 8) for frame in frames]


@pytest.fixture(params=["decord", "pyav"])
def read(request):
    if request.param == "decord":
        pytest.importorskip("decord", reason="decord has no wheel for this system")
    reader = getattr(video, f"read_with_{request.param}")
    return lambda path, frames: reader(path, video.plan(path, frames))


def encode(path, pictures, times, rotation=0, **options):
    """`times` are in tenths of a second."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("libx264", rate=10)
        stream.height, stream.width = pictures[0].shape[:2]
        if rotation:
            stream.set_display_rotation(rotation)
        for picture, start in zip(pictures, times, strict=True):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts, frame.time_base = start, Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def noise(count):
    return list(np.random.default_rng(0).integers(0, 256, (count, 64, 96, 3), np.uint8))


@pytest.mark.parametrize(
    ("length", "expected"),
    [(32, [2, 6, 10, 14, 18, 22, 26, 30]), (3, [0, 0, 0, 1, 1, 2, 2, 2]), (1, [0] * 8)],
)
def test_frames_are_the_midpoints_of_equal_intervals(read, length, expected, tmp_path):
    assert frame_numbers(read(tiny.video(tmp_path / "clip.mp4", length), 8)) == expected


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_variable_frame_rate_is_sampled_by_time(read, name, tmp_path):
    greys = [np.full((64, 96, 3), 8 * n, np.uint8) for n in range(21)]
    path = encode(tmp_path / name, greys, [0, *range(60, 80)])  # the first stays for six seconds
    assert frame_numbers(read(path, 4)) == pytest.approx([0, 0, 0, 11], abs=1)


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_a_video_is_turned_as_its_metadata_says(read, degrees, tmp_path):
    stored = tiny.picture(0, (96, 64))
    path = encode(tmp_path / "a.mp4", [np.asarray(stored)] * 4, range(4), degrees)
    seen = np.asarray(stored.rotate(degrees, expand=True), float)
    assert np.abs(read(path, 1)[0] - seen).mean() < 8


def test_video_is_read_without_decord(write, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(write("absent/decord.py", "raise ImportError").parent)
    monkeypatch.setattr(video_process, "_child", video_process._Child())
    assert frame_numbers(read_frames(tiny.video(tmp_path / "clip.MP4"), 2)) == [8, 24]


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mov", "libx265"),
        ("a.webm", "libvpx-vp9"),
        ("a.mp4", "libsvtav1"),
        ("a.avi", "mpeg4"),
        ("a.mpg", "libx264"),
        ("a.mts", "libx264"),
    ],
)
def test_other_codecs_and_containers_give_the_same_frames(name, codec, tmp_path):
    frames = read_frames(tiny.video(tmp_path / name, codec=codec), 2)
    assert frame_numbers(frames) == pytest.approx([8, 24], abs=1)


def test_a_video_without_timestamps_is_left_to_pyav(tmp_path):
    path = tiny.video(tmp_path / "a.mpg")
    with pytest.raises(ValueError, match="needs timestamps"):
        video.read_with_decord(path, video.plan(path, 2))
    assert frame_numbers(read_frames(path, 2)) == [8, 24]


def test_a_video_under_a_pictures_name_is_a_video(tmp_path):
    path = tiny.video(tmp_path / "a.mp4").rename(tmp_path / "小狗 1.jpg")
    assert frame_numbers(read_frames(path, 2)) == [8, 24]


def test_sound_alone_is_no_video(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("aac", rate=8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux([*stream.encode(frame), *stream.encode()])
    with pytest.raises(UserError, match="no video stream"):
        read_frames(tmp_path / "a.mp4", 8)


def test_a_playlist_is_not_followed(write, tmp_path):
    tiny.video(tmp_path / "other.mp4")
    with pytest.raises(UserError, match="unknown format"):
        read_frames(write("a.mp4", "ffconcat version 1.0\nfile other.mp4\n"), 8)


@pytest.mark.parametrize("kept", [0, 0.5])
@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})]
)
def test_an_empty_or_truncated_video_is_an_error(name, options, kept, tmp_path):
    path = encode(tmp_path / name, noise(40), range(40), **options)
    assert len(read_frames(path, 8)) == 8
    os.truncate(path, int(path.stat().st_size * kept))
    with pytest.raises(UserError, match="not a readable video"):
        read_frames(path, 8)


def test_random_damage_gives_frames_or_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(video_process, "SECONDS", 5)
    whole, outcomes = encode(tmp_path / "a.mp4", noise(12), range(12)).read_bytes(), set()
    for seed in range(12):
        choose, damaged = random.Random(seed), bytearray(whole)
        start = choose.choice([choose.randrange(len(whole)), len(whole) - choose.randrange(900)])
        damaged[start : start + 200] = choose.randbytes(200)
        (tmp_path / "a.mp4").write_bytes(damaged)
        try:
            outcomes.add(len(read_frames(tmp_path / "a.mp4", 8)))
        except UserError:
            outcomes.add("error")
    assert outcomes == {8, "error"}


@pytest.mark.parametrize("fault", [(time.sleep, 600), (os._exit, 139), (sys.exit,)])
def test_a_decoder_that_hangs_or_dies_costs_only_that_file(fault, tmp_path):
    with pytest.raises(ValueError, match="crashed, or took over 1 seconds"):
        video_process._child.call(1, *fault)
    assert frame_numbers(read_frames(tiny.video(tmp_path / "next.mp4"), 2)) == [8, 24]


def test_a_frame_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "MAX_PIXELS", 6000)
    with pytest.raises(ValueError, match="96×64 is past the limit"):
        video.plan(tiny.video(tmp_path / "a.mp4"), 8)
