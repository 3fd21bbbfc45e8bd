import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
import tiny
from PIL import Image

from multicap import UserError
from multicap.reading.dataset import media_files
from multicap.reading.media import content_key, read_frames
from multicap.storage import file_hash

pillow_heif.register_heif_opener()


def difference(path, expected):
    (found,) = read_frames(path, 8)
    return np.abs(np.asarray(found, float) - np.asarray(expected)).mean()


@pytest.mark.parametrize("name", ["小狗 1.JPG", "a.png", "a.mp4"])
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "TIFF"])
def test_every_format_is_read_under_any_name(kind, name, tmp_path):
    tiny.picture(0, (96, 64)).save(tmp_path / name, kind)
    assert difference(tmp_path / name, tiny.picture(0, (96, 64))) < 6


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "avif", "heic", "tif"])
def test_a_picture_is_turned_as_its_exif_says(suffix, tmp_path):
    exif, upright, path = Image.Exif(), tiny.picture(0, (96, 64)), tmp_path / f"turned.{suffix}"
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save(path, exif=exif.tobytes())
    assert difference(path, upright) < 6
    if suffix in ("png", "tif"):  # lossless
        assert read_frames(path, 8)[0].tobytes() == upright.tobytes()


@pytest.mark.parametrize(
    ("name", "image", "colour"),
    [
        ("clear.png", Image.new("RGBA", (4, 4), (9, 9, 9, 0)), (255, 255, 255)),
        ("deep.png", Image.new("I;16", (4, 4), 0x8000), (128, 128, 128)),
        ("deep.tif", Image.new("I;16B", (4, 4), 0x8080), (128, 128, 128)),
        ("float.tif", Image.new("F", (4, 4), 0.5), (127, 127, 127)),
        ("clear-grey.png", Image.new("LA", (4, 4), (9, 0)), (255, 255, 255)),
        ("grey.png", Image.new("L", (4, 4), 70), (70, 70, 70)),
        ("print.tif", Image.new("CMYK", (4, 4), (0, 255, 255, 0)), (255, 0, 0)),
        ("palette.gif", Image.new("RGB", (4, 4), (0, 0, 255)), (0, 0, 255)),
    ],
)
def test_a_picture_has_the_colours_that_a_person_sees(name, image, colour, tmp_path):
    image.save(tmp_path / name)
    assert read_frames(tmp_path / name, 8)[0].getpixel((0, 0)) == colour


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "avif", "heic", "tif"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_an_empty_or_truncated_picture_is_an_error(suffix, kept, tmp_path):
    tiny.picture(0, (400, 400)).save(path := tmp_path / f"a.{suffix}")
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(UserError, match="not a readable picture"):
        read_frames(path, 8)


def test_a_very_large_picture_is_shrunk_as_it_is_read(tmp_path):
    tiny.picture(0, (5000, 100)).save(tmp_path / "a.png")
    assert read_frames(tmp_path / "a.png", 8)[0].size == (4096, 82)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("size", [(20_000, 15_000), (90_000, 90_000), (1, 5_000)])
def test_a_picture_past_the_limits_is_refused_from_its_header(size, tmp_path):
    tiny.picture(0).save(path := tmp_path / "a.png")
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", *size)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    with pytest.raises(UserError, match="limit of"):
        read_frames(path, 8)


def photograph(**options):
    noise = np.random.default_rng(0).integers(0, 256, (120, 160, 3), dtype=np.uint8)
    Image.fromarray(noise).save(content := io.BytesIO(), "JPEG", **options)
    return content.getvalue()


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_may_lack_its_end_marker_and_nothing_more(options, write):
    whole = photograph(**options)
    expected = read_frames(write("whole.jpg", whole), 8)[0].tobytes()
    assert read_frames(write("open.jpg", whole[:-2]), 8)[0].tobytes() == expected
    for share in (0.3, 0.6, 0.9, 0.99):
        with pytest.raises(UserError, match="not a readable picture"):
            read_frames(write("cut.jpg", whole[: int(share * len(whole))]), 8)


def test_a_malformed_exif_tag_does_not_stop_a_picture_or_its_turning(write):
    orientation = struct.pack("<HHIHH", 0x0112, 3, 1, 6, 0)
    resolution_as_text = struct.pack("<HHI4s", 0x011A, 2, 4, b"abc")
    tags = struct.pack("<IH", 8, 2) + orientation + resolution_as_text + bytes(4)
    path = write("a.jpg", photograph(exif=b"Exif\0\0II*\0" + tags))
    assert read_frames(path, 8)[0].size == (120, 160)


def test_linked_folders_are_followed_and_none_is_read_twice(write, tmp_path):
    for name in ("media/z/1.jpg", "media/.store/2.jpg", "disk/in/3.jpg", "disk/4.jpg", "not/5.jpg"):
        write(name, "")
    links = {"media/a": "media/z", "media/b": "disk/in", "media/c": "disk", "media/d": "disk"}
    links |= {
        "media/e": "media/.store",
        "media/up": ".",
        "disk/back": "media",
        "disk/in/in": "disk/in",
    }
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    found = [p.relative_to(tmp_path / "media").as_posix() for p in media_files(tmp_path / "media")]
    assert found == ["b/3.jpg", "c/4.jpg", "e/2.jpg", "z/1.jpg"]


def test_camcorder_videos_are_found_and_other_types_are_counted(write, tmp_path, capsys):
    for name in ("a.psd", "b.PSD", "notes"):
        write(f"media/{name}", "")
    videos = [tiny.video(tmp_path / "media" / name) for name in ("cam.m2ts", "tv.ts")]
    assert list(media_files(tmp_path / "media")) == videos
    assert "Passed over for their type: 3 (.psd 2, no extension 1)." in capsys.readouterr().err
    assert [len(read_frames(video, 4)) for video in videos] == [4, 4]


@pytest.mark.parametrize(("kind", "white"), [("f4", 1), ("f4", 255), ("f4", 4095), ("i4", 255)])
def test_a_tiff_of_floats_or_wide_numbers_is_the_picture_that_it_holds(kind, white, tmp_path):
    grey = np.arange(256, dtype=np.uint8).reshape(16, 16)
    Image.fromarray((grey * (white / 255)).astype(kind)).save(path := tmp_path / "a.tif")
    assert difference(path, Image.fromarray(grey).convert("RGB")) < 1
    assert content_key(path, 8) != file_hash(path)  # release 0.1.0 cached a blank picture there
    Image.fromarray(grey).save(path)
    assert content_key(path, 8) == file_hash(path)
