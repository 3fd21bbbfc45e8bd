import sys

import numpy as np
import pytest
import tiny
from PIL import Image

from multicap import UserError
from multicap.reading.media import read_frames, read_with_decord, read_with_pyav


def frame_numbers(frames):
    return [round(np.asarray(frame).mean() / 8) for frame in frames]


@pytest.mark.parametrize("read", [read_with_decord, read_with_pyav])
@pytest.mark.parametrize(
    ("length", "expected"), [(32, [2, 6, 10, 14, 18, 22, 26, 30]), (3, [0, 0, 0, 1, 1, 2, 2, 2])]
)
def test_frames_are_the_midpoints_of_equal_intervals(read, length, expected, tmp_path):
    if read is read_with_decord:
        pytest.importorskip("decord", reason="decord has no wheel for this system")
    assert frame_numbers(read(tiny.video(tmp_path / "clip.mp4", length), 8)) == expected


def test_video_is_read_without_decord(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "decord", None)
    assert frame_numbers(read_frames(tiny.video(tmp_path / "clip.MP4"), 2)) == [8, 24]


@pytest.mark.parametrize(("name", "codec"), [("a.webm", "libvpx-vp9"), ("a.mp4", "libsvtav1")])
def test_other_codecs_give_the_same_frames(name, codec, tmp_path):
    frames = read_frames(tiny.video(tmp_path / name, codec=codec), 2)
    assert frame_numbers(frames) == pytest.approx([8, 24], abs=1)


def test_a_picture_is_turned_as_its_exif_says(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    tiny.picture(0).rotate(90, expand=True).save(tmp_path / "turned.png", exif=exif)
    assert read_frames(tmp_path / "turned.png", 8)[0].tobytes() == tiny.picture(0).tobytes()


@pytest.mark.parametrize(
    ("name", "image", "colour"),
    [
        ("clear.png", Image.new("RGBA", (4, 4), (9, 9, 9, 0)), (255, 255, 255)),
        ("deep.png", Image.new("I;16", (4, 4), 0x8000), (128, 128, 128)),
        ("grey.png", Image.new("L", (4, 4), 70), (70, 70, 70)),
        ("print.tif", Image.new("CMYK", (4, 4), (0, 255, 255, 0)), (255, 0, 0)),
        ("palette.gif", Image.new("RGB", (4, 4), (0, 0, 255)), (0, 0, 255)),
    ],
)
def test_a_picture_has_the_colours_that_a_person_sees(name, image, colour, tmp_path):
    image.save(tmp_path / name)
    assert read_frames(tmp_path / name, 8)[0].getpixel((0, 0)) == colour


@pytest.mark.parametrize("name", ["a.jpg", "a.mp4"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_an_empty_or_truncated_file_is_an_error(name, kept, tmp_path):
    path = tmp_path / name
    if name == "a.mp4":
        tiny.video(path)
    else:
        tiny.picture(0, (400, 400)).save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(UserError, match="not a readable"):
        read_frames(path, 8)
