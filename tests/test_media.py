import struct
import zlib

import numpy as np
import pillow_heif
import pytest
import tiny
from PIL import Image

from multicap import UserError
from multicap.reading.media import read_frames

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
