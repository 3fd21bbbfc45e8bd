import os
import random
import sys
import time
from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
import pytest
import tiny

from multicap import UserError
from multicap.reading import video, video_process
from multicap.reading.colours import HLG, PQ
from multicap.reading.ids import VIDEO_TYPES
from multicap.reading.media import content_key, read_frames
from multicap.storage import file_hash


def frame_numbers(frames):
    return [round(np.asarray(frame).mean() / 8) for frame in frames]


@pytest.fixture(params=["decord", "pyav"])
def read(request):
    if request.param == "decord":
        pytest.importorskip("decord", reason="decord has no wheel for this system")
    reader = getattr(video, f"read_with_{request.param}")
    return lambda path, frames: reader(path, video.plan(path, frames))


def encode(path, pictures, times, rotation=0, mirrored=False, aspect=None, **options):
    """`times` are in tenths of a second."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("libx264", rate=10)
        stream.height, stream.width = pictures[0].shape[:2]
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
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


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.flv"])
def test_a_variable_frame_rate_is_sampled_by_time(name, tmp_path):
    greys = [np.full((64, 96, 3), 8 * n, np.uint8) for n in range(21)]
    path = encode(tmp_path / name, greys, [0, *range(60, 80)])  # the first stays for six seconds
    assert frame_numbers(read_frames(path, 4)) == pytest.approx([0, 0, 0, 11], abs=1)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_a_video_is_turned_and_mirrored_as_its_metadata_says(degrees, mirrored, name, tmp_path):
    stored = tiny.picture(0, (96, 64))
    path = encode(tmp_path / name, [np.asarray(stored)] * 4, range(4), degrees, mirrored)
    seen = np.asarray(stored.rotate(degrees, expand=True), float)
    assert np.abs(read_frames(path, 1)[0] - (seen[:, ::-1] if mirrored else seen)).mean() < 8


@pytest.mark.parametrize(("degrees", "size"), [(0, (128, 64)), (90, (64, 128))])
def test_pixels_that_are_not_square_are_stretched(degrees, size, tmp_path):
    path = encode(tmp_path / "a.mp4", noise(2), range(2), degrees, aspect=Fraction(4, 3))
    assert read_frames(path, 1)[0].size == size


def test_a_large_frame_is_shrunk(tmp_path):
    path = encode(tmp_path / "a.mp4", [np.zeros((64, 3840, 3), np.uint8)], [0])
    assert read_frames(path, 1)[0].size == (1920, 32)


def hdr_colour(path, transfer, signal):
    """What is read from an HDR video of one colour, whose `signal` goes from 0 to 1."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 10, width=32, height=32, pix_fmt="yuv420p10le")
        stream.codec_context.color_trc = transfer
        stream.codec_context.color_primaries = stream.codec_context.colorspace = 9  # BT.2020
        red, _, blue = signal
        luma = np.dot(signal, [0.2627, 0.6780, 0.0593])
        chroma = [512 + 896 * (blue - luma) / 1.8814, 512 + 896 * (red - luma) / 1.4746]
        frame = av.VideoFrame(32, 32, "yuv420p10le")
        for plane, level in zip(frame.planes, [64 + 876 * luma, *chroma], strict=True):
            plane.update(np.full(plane.buffer_size // 2, round(level), "<u2"))
        container.mux([*stream.encode(frame), *stream.encode()])
    return read_frames(path, 1)[0].getpixel((16, 16))


@pytest.mark.parametrize(
    ("transfer", "signal", "expected"),
    [
        # ITU-R BT.2408's levels for black, a grey card and white paper, and the brightest light
        (HLG, [0] * 3, [0] * 3),
        (HLG, [0.38] * 3, [108] * 3),
        (HLG, [0.75] * 3, [232] * 3),
        (HLG, [1] * 3, [251] * 3),
        (PQ, [0] * 3, [0] * 3),
        (PQ, [0.38] * 3, [108] * 3),
        (PQ, [0.58] * 3, [232] * 3),
        (PQ, [1] * 3, [255] * 3),
        (PQ, [0.4537, 0.3139, 0.2789], [180, 60, 60]),  # an ordinary red, in BT.2020's primaries
    ],
)
def test_hdr_gives_ordinary_colours(transfer, signal, expected, tmp_path):
    assert hdr_colour(tmp_path / "a.mp4", transfer, signal) == pytest.approx(expected, abs=4)


def test_video_is_read_without_decord(write, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(write("absent/decord.py", "raise ImportError").parent)
    monkeypatch.setattr(video_process, "_idle", [])
    assert frame_numbers(read_frames(tiny.video(tmp_path / "clip.MP4"), 2)) == [8, 24]


MIDPOINTS = [46, 140, 234, 328, 421, 515, 609, 703]
X264 = {"preset": "veryfast", "g": "60", "sc_threshold": "0"}
X265 = {"preset": "ultrafast", "x265-params": "keyint=47:open-gop=1:log-level=none:pools=none"}
B_FRAMES = {"bf": "2", "g": "15"}
CLIPS = {
    "plain.mp4": ("libx264", X264),
    "plain.mov": ("libx264", X264),
    "open-gop.mp4": ("libx264", X264 | {"g": "47", "x264-params": "open-gop=1:b-adapt=0"}),
    "intra-refresh.mp4": ("libx264", X264 | {"intra-refresh": "1"}),
    "hevc.mov": ("libx265", X265),
    "av1.mp4": ("libsvtav1", {"preset": "12", "g": "60", "svtav1-params": "lp=1"}),
    "a.m4v": ("libx264", X264),
    "a.3gp": ("mpeg4", B_FRAMES),
    "a.mkv": ("libx264", X264),
    "vp9.webm": ("libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "g": "60"}),
    "h264.avi": ("libx264", X264),
    "mpeg4.avi": ("mpeg4", B_FRAMES),
    "mpeg2.mpg": ("mpeg2video", B_FRAMES),
    "h264.mpeg": ("libx264", X264),
    "a.mts": ("libx264", X264),
    "a.m2ts": ("libx264", X264),
    "a.ts": ("mpeg2video", B_FRAMES),
    "a.wmv": ("wmv2", {}),
    "a.flv": ("libx264", X264),
    "a.ogv": ("libvpx", {"deadline": "realtime", "cpu-used": "8"}),
}


def numbered(path, codec, options, numbers=range(750)):
    """Each frame shows its number in binary, as twelve stripes."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25, options, width=96, height=64, thread_count=1)
        for number in numbers:
            planes = np.full((96, 96), 128, np.uint8)
            planes[:64] = np.repeat(40 + 170 * (number >> np.arange(12) & 1), 8)
            frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def numbers_shown(frames):
    return [int((np.asarray(f)[32, 4::8, 1] > 128) @ (1 << np.arange(12))) for f in frames]


def test_every_extension_has_a_long_clip():
    assert {name.rpartition(".")[2] for name in CLIPS} == set(VIDEO_TYPES)


@pytest.mark.parametrize("name", CLIPS)
def test_a_long_video_gives_the_right_frames(name, tmp_path):
    path = numbered(tmp_path / name, *CLIPS[name])
    assert numbers_shown(read_frames(path, 8)) == MIDPOINTS
    assert video.plan(path, 8).suits_decord == (name in ("plain.mp4", "plain.mov", "a.m4v"))
    many = video.plan(path, 150)  # so that some lie just before a keyframe, and some just after
    assert numbers_shown(video.read_with_pyav(path, many)) == list(range(2, 750, 5))


def test_both_readers_give_the_same_pixels(tmp_path):
    pytest.importorskip("decord", reason="decord has no wheel for this system")
    path = encode(tmp_path / "a.mp4", noise(9), range(9))
    chosen = video.plan(path, 4)
    found = video.read_with_decord(path, chosen)
    np.testing.assert_array_equal(found, video.read_with_pyav(path, chosen))


def test_a_trimmed_video_starts_where_it_was_trimmed(tmp_path):
    path = numbered(tmp_path / "a.mp4", "libx264", X264, range(-20, 160))  # an edit list hides 20
    assert numbers_shown(read_frames(path, 8)) == list(range(10, 160, 20))


@pytest.mark.parametrize("start", [0, 1, 2048])
def test_recordings_that_were_joined_are_sampled_as_one(start, write, tmp_path):
    first = numbered(tmp_path / "1.ts", "libx264", X264, range(0, 160, 2))
    second = numbered(tmp_path / "2.ts", "libx264", X264, range(start, start + 160, 2))
    joined = write("a.ts", first.read_bytes() + second.read_bytes())
    assert numbers_shown(read_frames(joined, 4)) == [40, 120, start + 40, start + 120]


def test_a_recording_that_starts_between_keyframes_is_read(write, tmp_path):
    whole = numbered(tmp_path / "whole.ts", "libx264", X264).read_bytes()
    path = write("a.ts", whole[188 * (len(whole) // 188 // 25) :])  # less its first 30 frames
    assert numbers_shown(read_frames(path, 4)) == pytest.approx([120, 300, 480, 660], abs=3)


def test_frames_are_counted_where_there_are_more_packets_than_frames(tmp_path):
    fields = video.Plan(64, video.frame_indices(64, 2), None, False)
    assert frame_numbers(video.read_with_pyav(tiny.video(tmp_path / "a.mts"), fields)) == [8, 24]


def test_a_video_under_a_pictures_name_is_a_video(tmp_path):
    path = tiny.video(tmp_path / "a.mp4").rename(tmp_path / "小狗 1.jpg")
    assert frame_numbers(read_frames(path, 2)) == [8, 24]


def test_sound_alone_is_no_video(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("aac", rate=8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux([*stream.encode(frame), *stream.encode()])
    with pytest.raises(UserError, match="sound or text, but no picture"):
        read_frames(tmp_path / "a.mp4", 8)


def test_a_playlist_is_not_followed(write, tmp_path):
    tiny.video(tmp_path / "other.mp4")
    with pytest.raises(UserError, match="unknown format"):
        read_frames(write("a.mp4", "ffconcat version 1.0\nfile other.mp4\n"), 8)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in ("a.mp4", "a.mov", "a.mkv", "a.avi", "a.wmv", "a.flv")),
        ("a.mp4", {"movflags": "faststart"}),
        ("a.mp4", {"movflags": "empty_moov", "frag_duration": "500000"}),
    ],
)
def test_a_video_that_is_cut_anywhere_is_an_error_and_has_no_old_key(name, options, tmp_path):
    path = encode(tmp_path / name, noise(40), range(40), **options)
    whole = path.read_bytes()
    path.write_bytes(whole + b"a camera's own notes")
    assert len(read_frames(path, 8)) == 8
    for size in [len(whole) - 400, *random.Random(0).sample(range(1000, len(whole) - 400), 10)]:
        path.write_bytes(whole[:size])
        with pytest.raises(UserError, match=r"^not a readable video \(the file is cut short\)$"):
            read_frames(path, 8)
        assert content_key(path, 8) != f"{file_hash(path)}/8/v2"


@pytest.mark.parametrize("kind", ["matroska", "avi", "asf", "flv"])
def test_a_video_that_was_written_live_states_no_size_and_is_read(kind, write):
    parts = []
    with av.open(SimpleNamespace(write=parts.append), "w", format=kind) as container:
        stream = container.add_stream("libx264", rate=10, width=96, height=64)
        for picture in noise(12):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
    assert len(read_frames(write("live.mkv", b"".join(parts)), 8)) == 8


def test_without_its_size_a_cut_video_is_known_by_its_duration(tmp_path):
    path = encode(tmp_path / "a.flv", noise(40), range(40))
    path.write_bytes(path.read_bytes()[:50_000].replace(b"filesize", b"datasize"))
    with pytest.raises(UserError, match=r"\(the file is cut short"):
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
    with pytest.raises(UserError, match="crashed, or took over 1 seconds"):
        video_process.in_child(1, *fault)
    assert frame_numbers(read_frames(tiny.video(tmp_path / "next.mp4"), 2)) == [8, 24]


def test_a_child_that_died_while_idle_costs_no_file(tmp_path):
    read_frames(clip := tiny.video(tmp_path / "a.mp4"), 2)
    for child in video_process._idle:
        child.kill()
        child.wait()
    assert frame_numbers(read_frames(clip, 2)) == [8, 24]


def test_a_frame_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "MAX_PIXELS", 6000)
    with pytest.raises(UserError, match="96×64 is past the limit"):
        video.plan(tiny.video(tmp_path / "a.mp4"), 8)
