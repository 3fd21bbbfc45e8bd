"""TMX, the format in which translators exchange their memories."""

import re
from pathlib import Path
from xml.etree import ElementTree

from ..errors import UserError
from ..languages import short_codes
from .table import Roles, Table, table_of
from .text_file import open_bytes

_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_CODES = ("bpt", "ept", "it", "ph", "ut")  # they hold the formatting of the original document
_BREAK = re.compile(r"\b([lpc]b|[bh]r|break|line|par|tab|p|li|div|td)\b|\\n|^\s+$|&#(10|xA);", re.I)


def read_tmx(path: Path) -> Table:
    """A column for each language. XML names its own encoding."""
    try:
        with open_bytes(path) as file:
            root = ElementTree.parse(file).getroot()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UserError(f"{path} is not valid TMX ({error}).") from error
    units = [
        {
            variant.get(_LANG) or variant.get("lang", ""): _text(segment)
            for variant in unit.iterfind("{*}tuv")
            for segment in variant.iterfind("{*}seg")
        }
        for unit in root.iterfind(".//{*}tu")
    ]
    if not (codes := short_codes(name for unit in units for name in unit)):
        raise UserError(f"{path} holds no translation unit that names its languages.")
    records = ({codes[name]: x[name] for name in x if name in codes} for x in units)
    return table_of(path, "TMX", records, Roles(list(enumerate(dict.fromkeys(codes.values())))))


def _text(element: ElementTree.Element) -> str:
    parts = [element.text or ""]
    for child in element:
        inner = _text(child)
        if child.tag.rpartition("}")[2] in _CODES:
            inner = " " * any(map(_BREAK.search, (inner, child.get("type", ""))))
        parts += [inner, child.tail or ""]
    return "".join(parts)
