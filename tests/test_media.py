import io
import struct
import zlib
from importlib.metadata import distribution

import numpy as np
import pillow_heif
import pytest
import tiny
from PIL import Image, ImageCms

from multicap import UserError
from multicap.reading.dataset import media_files
from multicap.reading.media import content_key, read_frames, read_pixels
from multicap.storage import file_hash

pillow_heif.register_heif_opener()
SAMPLES = distribution("scikit-image").locate_file("skimage/data")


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
    reason = "(cut short|damaged or cut short|damaged, or of an unknown format)"
    with pytest.raises(UserError, match=rf"picture \(the file is {reason if kept else 'empty'}\)$"):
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


def grey_tiff(grey, bits, order, negative):
    """Pillow writes neither 12 bits nor a zero that is white."""
    levels = np.round(grey / 255 * (2**bits - 1)).astype(int)
    levels = 2**bits - 1 - levels if negative else levels
    packed = np.packbits(levels[..., None] >> np.arange(bits)[::-1] & 1)
    data = (packed if bits == 12 else levels.astype(f"{order}u2")).tobytes()
    tags = {256: 16, 257: 16, 258: bits, 259: 1, 262: not negative, 273: 8, 278: 16, 279: len(data)}
    entries = [struct.pack(f"{order}HHIHH", tag, 3, 1, value, 0) for tag, value in tags.items()]
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(data))
    return head + data + struct.pack(f"{order}H", len(tags)) + b"".join(entries) + bytes(4)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("negative", [False, True])
@pytest.mark.parametrize("bits", [12, 16])
def test_a_deep_grey_tiff_has_the_depth_and_polarity_that_it_states(bits, negative, order, write):
    grey = np.arange(256, dtype=np.uint8).reshape(16, 16)
    path = write("a.tif", grey_tiff(grey, bits, order, negative))
    assert difference(path, Image.fromarray(grey).convert("RGB")) == 0
    assert (content_key(path, 8) == file_hash(path)) == (bits == 16 and not negative)


SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
# With its red and blue primaries exchanged, a stored blue is shown as red.
SWAPPED = SRGB.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "avif", "heic", "tif"])
def test_a_colour_profile_is_applied_and_gives_a_new_key(suffix, tmp_path):
    path, seen = tmp_path / f"a.{suffix}", Image.new("RGB", (64, 64), (200, 90, 30))
    Image.new("RGB", (64, 64), (30, 90, 200)).save(path, icc_profile=SWAPPED)
    assert difference(path, seen) < 2
    assert content_key(path, 8) != file_hash(path)
    with Image.open(path) as opened:  # in memory too, and only once
        assert read_pixels(read_pixels(opened)) == read_frames(path, 8)[0]


@pytest.mark.parametrize("mode", ["RGBA", "P"])
def test_a_profile_leaves_what_is_transparent_white(mode, tmp_path):
    stored = Image.fromarray(np.array([[[0, 0, 255, 255], [0, 255, 0, 0]]], np.uint8))
    stored.convert(mode).save(tmp_path / "a.png", icc_profile=SWAPPED)
    assert difference(tmp_path / "a.png", [[[255, 0, 0], [255, 255, 255]]]) < 1


def test_a_grey_profile_is_applied(tmp_path):
    with Image.open(SAMPLES / "page.png") as page:  # with a printer's dot gain
        assert difference(SAMPLES / "page.png", page.convert("RGB")) > 5


@pytest.mark.parametrize("kind", ["sRGB", "another sRGB", "damaged", "for grey"])
def test_a_profile_that_changes_nothing_keeps_the_pixels_and_the_key(kind, tmp_path):
    profile = SRGB[:200] if kind == "damaged" else SRGB
    if name := {"another sRGB": "chelsea.png", "for grey": "page.png"}.get(kind):
        with Image.open(SAMPLES / name) as sample:
            profile = sample.info["icc_profile"]
    tiny.picture(0).save(path := tmp_path / "a.png", icc_profile=profile)
    assert difference(path, tiny.picture(0)) == 0
    assert content_key(path, 8) == file_hash(path)


def test_a_cameras_hdr_picture_gives_ordinary_colours(tmp_path):
    red = Image.new("RGB", (64, 64), (116, 80, 71))  # an ordinary one, in PQ and BT.2020
    red.save(path := tmp_path / "a.HIF", "HEIF", transfer_characteristics=16, color_primaries=9)
    assert difference(path, (180, 60, 60)) < 4
    assert content_key(path, 8) != file_hash(path)
