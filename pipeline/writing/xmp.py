"""A caption as IPTC's alt text and as the description: in an XMP sidecar, or in the picture."""

import io
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import exiv2
from PIL import Image, ImageSequence

from ..captioning.cells import cell_of
from ..captioning.result import Caption
from ..errors import UserError
from ..reading import metadata
from ..reading.metadata import ALT_TEXT, DEFAULT, DESCRIPTION, WRITER, texts, values
from ..storage import keep_hash
from ..text.paths import parts
from ..text.row import Columns
from .record import Record

HIERARCHY = "Xmp.lr.hierarchicalSubject"
_DEVELOPMENT = ("crs", "darktable")  # already applied to a picture that holds these settings


class Description:
    """A picture's caption and keywords. A text in the sidecar `beside` it counts as its own."""

    def __init__(self, result: Caption, lists: Columns, first_lang: str, beside: Path) -> None:
        self._result, self._lists, self._first_lang = result, lists, first_lang
        self._picture, self._beside = Path(result.path), beside

    def sidecar(self, old: Path | None, record: Record) -> bytes | None:
        """A new one repeats what was shown so far, as programs let it stand for all of that."""
        xmp, own = metadata.read_sidecar(old), metadata.inside(self._picture)
        if not old:
            for field in metadata.read_sidecar(self._beside):  # the RAW file's
                if field.groupName() in ("dc", "lr", "xmp"):
                    own[field.key()] = field.value()
            for field in own:
                if field.groupName() not in _DEVELOPMENT:
                    xmp.add(field)
        if not self._describe(xmp, own, record) + self._tag(xmp, own, record):
            return None
        status, packet = exiv2.XmpParser.encode(xmp)
        if status:
            raise UserError("its XMP has a field that could not be written back")
        return packet.encode()

    def embedded(self, _: Path | None, record: Record) -> bytes | None:
        """The picture again."""
        own, outer = metadata.inside(self._picture), metadata.read_sidecar(self._beside)
        before = texts(DESCRIPTION, own).get(DEFAULT)
        if not (changed := self._describe(own, outer, record) + self._tag(own, outer, record)):
            return None
        try:
            image = exiv2.ImageFactory.open(old := self._picture.read_bytes())
            image.readMetadata()
            for key in changed:
                image.xmpData()[key] = own[key].value()
            if before and before != texts(DESCRIPTION, own).get(DEFAULT):  # its older copies go
                with suppress(KeyError):
                    del image.iptcData()[metadata.IPTC_DESCRIPTION]
                with suppress(KeyError):
                    del image.exifData()[metadata.EXIF_DESCRIPTION]
            image.writeMetadata()
            if _pixels(new := bytes(image.data())) != _pixels(old):
                raise UserError("it needs a sidecar instead, as its pixels would change")
        except (exiv2.Exiv2Error, Image.DecompressionBombError) as error:
            raise UserError(f"it needs a sidecar instead: {error.args[-1]}") from error
        keep_hash(self._picture, new)
        return new

    def _describe(self, xmp: exiv2.XmpData, other: exiv2.XmpData, record: Record) -> list[str]:
        """Returns the fields that changed. One that `xmp` lacks is looked for in `other`."""
        result, changed, code = self._result, [], self._result.lang.lower()
        default_lang = _twin(texts(ALT_TEXT, xmp, other)) or self._first_lang.lower()
        for key in ALT_TEXT, DESCRIPTION:
            found = texts(key, xmp, other)
            lang = next((c for c in found if f"{c}-".startswith(f"{code}-")), code)
            differs = {DEFAULT, lang} <= found.keys() and found[DEFAULT] != found[lang]
            is_default = (_twin(found) or default_lang) in (lang, code) and not differs
            old = found.pop(lang, "") or (found.get(DEFAULT, "") if is_default else "")
            if record.settle((key, result.lang), old, result.caption, result) != result.caption:
                continue
            # darktable shows all entries of a description as one text, so it gets no twin.
            codes = [DEFAULT, lang] if key == ALT_TEXT else [DEFAULT]
            found |= dict.fromkeys(codes if is_default else [lang], result.caption)
            if (found := {c: text for c, text in found.items() if text}) != texts(key, xmp):
                xmp[key] = exiv2.LangAltValue(found or {DEFAULT: ""})
                changed.append(key)
        if not changed:
            return []
        mark = "multicap (reviewed)" if result.corrected else metadata.MACHINE
        mark += "" if result.caption in texts(DESCRIPTION, xmp).values() else ", alt text only"
        others = "".join(values(WRITER, xmp, other)).partition("multicap (")[0].rstrip("; ")
        xmp[WRITER] = exiv2.XmpTextValue("; ".join(filter(None, [others, result.caption and mark])))
        return [*changed, WRITER]

    def _tag(self, xmp: exiv2.XmpData, other: exiv2.XmpData, record: Record) -> list[str]:
        """The keywords replace multicap's earlier ones, and join all others. As `_describe`."""
        if not self._lists.keywords or self._result.lang != self._first_lang:
            return []
        cell, changed = cell_of(self._result, self._lists.keywords, self._lists), []
        paths = [parts(keyword.value) for keyword in cell.keywords]
        fields = {metadata.KEYWORDS: [x[-1] for x in paths], HIERARCHY: [*map("|".join, paths)]}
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
    twins = (c for c, text in by_lang.items() if c != DEFAULT and text == by_lang.get(DEFAULT))
    return next(twins, None)


def _pixels(content: bytes) -> list[int]:
    with Image.open(io.BytesIO(content)) as image:
        return [hash(frame.tobytes()) for frame in ImageSequence.Iterator(image)]
