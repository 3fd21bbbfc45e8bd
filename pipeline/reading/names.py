"""What the names in a table's header, or a JSON record's keys, mean.

Names are compared as `plain_name` spells them, and each list is in order of preference.
"""

import re

from ..languages import find_language
from .table import plain_name

# The first of these that a table has is its text. Also `captions`, or `caption_1` to `caption_5`.
TEXT_COLUMNS = ("caption", "text", "sentence", "comment", "description")
# One of these is the text only where there is no other.
LIKELY_TEXT_COLUMNS = (
    *("alttext", "imagealttext", "imagealt", "alt", "captionstr", "captiontext", "imagecaption"),
    *("imagedescription", "captionrendered", "sentencesraw", "bodyhtml", "shortdescription"),
    *("seodescription", "imagesalt", "productdescription", "imagealttexts", "imagealttextsxyz"),
    *("dcdescription", "dcdescriptionabstract"),
)
TITLE_COLUMNS = ("title", "name")  # never chosen, but offered

FILE_COLUMNS = (
    *("imageid", "videoid", "filename", "imagename", "image", "video", "imagepath", "filepath"),
    *("file", "path", "img"),
)
ITEM_COLUMNS = (*FILE_COLUMNS, "id")
# A shop's or a museum's own keys, after which its pictures may be named.
KEY_COLUMNS = (
    *("id", "sku", "variantsku", "handle", "urlhandle", "productid", "itemid", "photoid"),
    *("objectid", "objectnumber", "accessionnumber", "uuid", "key", "photo", "picture", "imageurl"),
)
SPLIT_COLUMNS = ("split", "subset", "set", "partition")
LANGUAGE_COLUMNS = ("language", "lang", "locale", "languagecode", "langcode")
SPLIT_NAME = re.compile(
    r"(train|test|dev|val|restval|eval)(ing|id|idate|idation)?([\d_-].*)?", re.I
)

_KNOWN = {*TEXT_COLUMNS, *LIKELY_TEXT_COLUMNS, *TITLE_COLUMNS, *FILE_COLUMNS, *KEY_COLUMNS}
_KNOWN |= {"split", *LANGUAGE_COLUMNS}
_VATEX = {"encap": "en", "chcap": "zh"}


def is_known(name: str) -> bool:
    return stem(name) in _KNOWN


def stem(name: str) -> str:
    """`caption` for `Captions` and for `caption_2`."""
    return re.sub(rf"^({'|'.join(TEXT_COLUMNS)})(s|\d+)$", r"\1", plain_name(name))


def language_in(name: str) -> tuple[str, str | None]:
    """A name's stem and its language: `caption` and `de` for `caption_de` or `Caption (German)`."""
    name = name.strip()
    if plain_name(name) in _VATEX:
        return "", _VATEX[plain_name(name)]
    # By itself, `id` is an identifier and `no` a row's number far more often than a language.
    if plain_name(name) not in ("id", "no") and (lang := find_language(name)):
        return "", lang
    for gap in re.finditer(r"[\s_.:(\[@-]+", name):
        before, after = name[: gap.start()], name[gap.end() :].rstrip(")]")
        for rest, word in ((before, after), (after, before)):
            # In `made_in` or `no_text` it is an English word.
            if word.lower() not in ("in", "to", "no") and (lang := find_language(word)):
                return stem(rest), lang
    return stem(name), None
