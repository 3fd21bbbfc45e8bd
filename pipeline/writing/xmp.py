"""A caption as IPTC's alt text and as the description: in an XMP sidecar, or in the picture."""

import io
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import exiv2
from PIL import Image, ImageSequence

from ..captioning.result import Caption
from ..errors import UserError
from ..reading import metadata
from ..reading.metadata import (
    ALT_TEXT,
    DEFAULT,
    DESCRIPTION,
    WRITER,
    inside,
    read_sidecar,
    texts,
    values,
)
from ..storage import keep_hash
from ..text.paths import parts
from .record import Record

HIERARCHY = "Xmp.lr.hierarchicalSubject"
_DEVELOPMENT = ("crs", "darktable")  # already applied to a picture that holds these settings


def sidecar(
    result: Caption,
    keywords: Caption | None,
    first_lang: str,
    beside: Path,
    old: Path | None,
    record: Record,
) -> bytes | None:
    """A new one repeats what was shown so far, as programs let it stand for all of that."""
    xmp, own = read_sidecar(old), inside(Path(result.path))
    if not old:
        for field in read_sidecar(beside):  # the RAW file's
            if field.groupName() in ("dc", "lr", "xmp"):
                own[field.key()] = field.value()
        for field in own:
            if field.groupName() not in _DEVELOPMENT:
                xmp.add(field)
    if not describe(xmp, own, result, first_lang, record) + tag(xmp, own, keywords, record):
        return None
    status, packet = exiv2.XmpParser.encode(xmp)
    if status:
        raise UserError("its XMP has a field that could not be written back")
    return packet.encode()


def embedded(
    result: Caption, keywords: Caption | None, first_lang: str, beside: Path, record: Record
) -> bytes | None:
    """The picture again. A text in the sidecar `beside` it counts as its own."""
    picture = Path(result.path)
    own, outer = inside(picture), read_sidecar(beside)
    before = texts(DESCRIPTION, own).get(DEFAULT)
    changed = describe(own, outer, result, first_lang, record) + tag(own, outer, keywords, record)
    if not changed:
        return None
    try:
        image = exiv2.ImageFactory.open(old := picture.read_bytes())
        image.readMetadata()
        for key in changed:
            image.xmpData()[key] = own[key].value()
        if before and before != texts(DESCRIPTION, own).get(DEFAULT):  # and its older copies go
            with suppress(KeyError):
                del image.iptcData()[metadata.IPTC_DESCRIPTION]
            with suppress(KeyError):
                del image.exifData()[metadata.EXIF_DESCRIPTION]
        image.writeMetadata()
        same = _pixels(new := bytes(image.data())) == _pixels(old)
    except (exiv2.Exiv2Error, Image.DecompressionBombError) as error:
        raise UserError(f"it needs a sidecar instead: {error.args[-1]}") from error
    if not same:
        raise UserError("it needs a sidecar instead, as its pixels would change")
    keep_hash(picture, new)
    return new


def describe(
    xmp: exiv2.XmpData, other: exiv2.XmpData, result: Caption, first_lang: str, record: Record
) -> list[str]:
    """Returns the fields that changed. One that `xmp` lacks is looked for in `other`."""
    changed = []
    default_lang = _twin(texts(ALT_TEXT, xmp, other)) or first_lang.lower()
    for key in ALT_TEXT, DESCRIPTION:
        found = texts(key, xmp, other)
        lang = next(
            (c for c in found if f"{c}-".startswith(f"{result.lang}-")), result.lang.lower()
        )
        is_default = (_twin(found) or default_lang) in (lang, result.lang.lower())
        is_default &= found.get(DEFAULT) == found.get(lang) or not {DEFAULT, lang} <= found.keys()
        old = found.get(lang) or (found.get(DEFAULT, "") if is_default else "")
        if record.settle((key, result.lang), old, result.caption, result) != result.caption:
            continue
        # darktable shows all entries of a description as one text, so it gets no twin.
        codes = [DEFAULT, lang] if key == ALT_TEXT else [DEFAULT]
        found.pop(lang, None)
        found |= dict.fromkeys(codes if is_default else [lang], result.caption)
        if (found := {code: text for code, text in found.items() if text}) != texts(key, xmp):
            xmp[key] = exiv2.LangAltValue(found or {DEFAULT: ""})
            changed.append(key)
    if changed:
        mark = "multicap (reviewed)" if result.corrected else metadata.MACHINE
        mark += "" if result.caption in texts(DESCRIPTION, xmp).values() else ", alt text only"
        others = "".join(values(WRITER, xmp, other)).partition("multicap (")[0].rstrip("; ")
        xmp[WRITER] = exiv2.XmpTextValue("; ".join(filter(None, [others, result.caption and mark])))
    return changed and [*changed, WRITER]


def tag(
    xmp: exiv2.XmpData, other: exiv2.XmpData, cell: Caption | None, record: Record
) -> list[str]:
    """Its keywords replace multicap's earlier ones, and join all others. Returns as `describe`."""
    if not cell:
        return []
    paths, changed = [parts(keyword.value) for keyword in cell.keywords], []
    fields = {metadata.KEYWORDS: [path[-1] for path in paths], HIERARCHY: [*map("|".join, paths)]}
    gone = replace(cell, corrected=cell.corrected and not paths)  # a decision takes out a guess
    for key, new in fields.items():
        old = values(key, xmp, other)
        merged = [term for term in old if term in new or record.settle(key, term, "", gone)]
        for term in new:
            if term.casefold() not in map(str.casefold, merged):
                merged.append(record.settle(key, "", term, cell))
        if merged != old:
            xmp[key] = exiv2.XmpArrayValue(merged, exiv2.TypeId.xmpBag)
            changed.append(key)
    return changed


def _twin(by_lang: dict[str, str]) -> str | None:
    """The language whose text the default one repeats."""
    return next(
        (c for c, text in by_lang.items() if c != DEFAULT and text == by_lang.get(DEFAULT)), None
    )


def _pixels(content: bytes) -> list[int]:
    with Image.open(io.BytesIO(content)) as image:
        return [hash(frame.tobytes()) for frame in ImageSequence.Iterator(image)]
