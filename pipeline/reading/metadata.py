"""Descriptions and keywords, as photo managers keep them in pictures and in XMP sidecars."""

import mmap
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import exiv2

from ..errors import UserError, some_of, warn
from .folders import visible_files
from .ids import IMAGE_TYPES, VIDEO_TYPES, is_media
from .table import Roles, Table, table_of

ALT_TEXT, DESCRIPTION = "Xmp.iptc.AltTextAccessibility", "Xmp.dc.description"
KEYWORDS, WRITER = "Xmp.dc.subject", "Xmp.photoshop.CaptionWriter"
IPTC_DESCRIPTION, EXIF_DESCRIPTION = "Iptc.Application2.Caption", "Exif.Image.ImageDescription"
DEFAULT = "x-default"  # the language of the text that a program shows when it knows no better
MACHINE = "multicap (machine-written)"
exiv2.LogMsg.setLevel(exiv2.LogMsg.Level.mute)


def read_library(folder: Path) -> Table | None:
    """A row for each picture that has a description, if any has. A model's own are left out."""
    sidecars, records, faults = Sidecars(), [], []
    for picture in (path for path in visible_files(folder) if is_media(path.name)):
        try:
            layers = read_sidecar(sidecars.find(picture, shared=True)), inside(picture)
        except UserError:
            faults.append(picture)
            continue
        described, writers = texts(DESCRIPTION, *layers), values(WRITER, *layers)
        text = described.get(DEFAULT) or next(iter(described.values()), "")
        if text and not (MACHINE in "".join(writers) and text in texts(ALT_TEXT, *layers).values()):
            file, keywords = picture.relative_to(folder).as_posix(), values(KEYWORDS, *layers)
            records.append({"file": file, "description": text, "keywords": keywords})
    if faults:
        warn(f"{folder}: passed over, for their XMP is damaged: {some_of(faults)}.")
    roles = Roles([(1, None)], ids=[0])
    return table_of(folder, "pictures with descriptions", records, roles) if records else None


def read_sidecar(path: Path | None) -> exiv2.XmpData:
    return parse(path.read_bytes() if path and path.exists() else "")


def parse(packet: bytes | str) -> exiv2.XmpData:
    carrier = exiv2.ImageFactory.create(exiv2.ImageType.jpeg)  # an XMP file's would alter dates
    try:
        carrier.setXmpPacket((packet.decode() if isinstance(packet, bytes) else packet).strip())
    except (exiv2.Exiv2Error, UnicodeError) as error:
        raise UserError("its XMP is not valid") from error
    return carrier.xmpData()


def inside(picture: Path) -> exiv2.XmpData:
    """A picture's XMP, and in XMP's terms what it says only in its IPTC and Exif fields."""
    with suppress(exiv2.Exiv2Error, ValueError), picture.open("rb") as file:  # a kind with none
        if is_still(picture):
            image = exiv2.ImageFactory.open(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            image.readMetadata()
            xmp, exif = parse(image.xmpData().xmpPacket()), image.exifData()
            # Cameras fill this field with `OLYMPUS DIGITAL CAMERA`, `default` or a file's name.
            text = exif[EXIF_DESCRIPTION].toString() if EXIF_DESCRIPTION in exif else "…"
            if text.isascii() and (text.isupper() or len(text.split()) < 2):
                del exif[EXIF_DESCRIPTION]
            older = exiv2.ImageFactory.create(exiv2.ImageType.xmp)
            older.setExifData(exif)
            older.setIptcData(image.iptcData())
            older.writeMetadata()
            for field in older.xmpData():
                if field.groupName() not in ("exif", "tiff") and not values(field.key(), xmp):
                    xmp[field.key()] = field.value()
            return xmp
    return parse("")


def texts(key: str, *layers: exiv2.XmpData) -> dict[str, str]:
    """By language, from the first layer that has any."""
    for value in (xmp[key].value() for xmp in layers if key in xmp):
        found = dict(value) if isinstance(value, exiv2.LangAltValue) else {DEFAULT: str(value)}
        if found := {lang.lower(): text for lang, text in found.items() if text.strip()}:
            return found
    return {}


def values(key: str, *layers: exiv2.XmpData) -> list[str]:
    """Of a list or a text, from the first layer that has any."""
    for value in (xmp[key].value() for xmp in layers if key in xmp):
        listed = isinstance(value, exiv2.XmpArrayValue)
        if found := list(value) if listed else list(texts(key, *layers).values()):
            return found
    return []


class Sidecars:
    """Finds pictures' sidecars, and lists each folder only once for it."""

    def __init__(self) -> None:
        self._stems: dict[Path, dict[str, list[Path]]] = {}

    def find(self, picture: Path, shared: bool = False) -> Path:
        """`a.jpg.xmp`, or an existing `a.xmp` that can be no other file's.

        A RAW file's may be `shared` with its JPEG, for reading.
        """
        rivals = [file for file in self.rivals(picture) if is_media(file.name) or not shared]
        stems = [picture.name] if rivals else [picture.name, picture.stem]
        names = [picture.with_name(stem + end) for stem in stems for end in (".xmp", ".XMP")]
        return next(filter(Path.exists, names), names[0])

    def rivals(self, picture: Path) -> list[Path]:
        """The other pictures, RAW files and videos of its name. A still comes before its clip."""
        if picture.parent not in self._stems:
            self._stems[picture.parent] = defaultdict(list)
            for file in picture.parent.iterdir():
                self._stems[picture.parent][file.stem].append(file)
        minor = ("xmp", "txt", "caption", "json", "aae") + VIDEO_TYPES * is_still(picture)
        namesakes = self._stems[picture.parent][picture.stem]
        return [x for x in namesakes if x != picture and x.suffix[1:].lower() not in minor]


def is_still(file: Path) -> bool:
    return file.suffix[1:].lower() in IMAGE_TYPES
