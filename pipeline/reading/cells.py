"""What kind of thing a cell holds, and its text without markup."""

import html
import re
from collections.abc import Callable, Sequence
from html.parser import HTMLParser
from typing import TypeVar

import regex

from .ids import MEDIA_SUFFIX
from .rows import clean

T = TypeVar("T")
_FILE = re.compile(rf"(?:\S+ ){{0,3}}\S+{MEDIA_SUFFIX}([#?]\S*)?")
_UNSPACED = re.compile(r"[\u0e00-\u109f\u1780-\u17ff\u3000-\u9fff]{3}")  # Thai to Han
_NO_VALUE = regex.compile(r"NULL|null|NaN|nan|#?N/A|n/a|\\N|[\p{P} ]+")

_BLOCKS = (
    "address|article|aside|blockquote|body|br|caption|center|d[dlt]|div|figcaption|figure|footer"
    "|h[1-6r]|header|html|img|li|meta|[ou]l|p|pre|section|t[dhr]|table|tbody"
)
# `<unk>` and `<PERSON>` are words of some data sets, so an opening tag must be one of HTML's.
_TAG = re.compile(
    rf"</[a-z][\w:]*>|<!--|<(?:{_BLOCKS}|[abiu]|em|span|strong)(?:[\s/][^<>]*)?>", re.I
)
_ENTITY = r"(?:[a-zA-Z]\w+|#\d{1,7}|#[xX][\da-fA-F]{1,6});"
# WordPress's `[gallery ids="1"]`, or `[row]` with its `[/row]`. A museum's `[Untitled]` is text.
_SHORTCODE = re.compile(r"\[(?:/[a-z][\w-]*|[a-z][\w-]* [\w-]+=[^\[\]]*)\]")


def is_file(cell: str) -> bool:
    return bool(_FILE.fullmatch(cell[-300:]))


def is_url(cell: str) -> bool:
    return bool(re.match(r"https?://\S*$|https?://\S+[,;| ]+https?://", cell))


def is_words(cell: str) -> bool:
    """No number, file name or address."""
    return (
        any(map(str.isalpha, cell)) and not is_url(cell) and not (" " not in cell and is_file(cell))
    )


def is_prose(cell: str) -> bool:
    """Several words."""
    several = len(re.findall(r"[^\W\d]\S*", cell[:200])) > 1 or _UNSPACED.search(cell)
    return bool(several or cell.endswith(".")) and is_words(cell)


def mostly(test: Callable[[T], object], cells: Sequence[T]) -> bool:
    return 2 * sum(bool(test(cell)) for cell in cells) > len(cells)


def cell_text(cell: str) -> str:
    """As a person would read it on the page that it was exported from."""
    if "\\n" in cell and not re.search(r"\\[^nr]|\$\\|\b[A-Z]:\\", cell):  # no formula or path
        cell = re.sub(r"(\\r)?\\n", " ", cell)  # WooCommerce writes a line break so
    if "<" in cell or "&" in cell:
        cell = _without_html(cell)
    if "[" in cell:
        for name in set(re.findall(r"\[/([a-z][\w-]*)\]", cell)):
            cell = cell.replace(f"[{name}]", " ")
        cell = _SHORTCODE.sub(" ", cell)
    text = clean(cell)
    if text.startswith(("'=", "'+", "'-", "'@")):  # an export's guard against formulas
        return text[1:]
    return "" if _NO_VALUE.fullmatch(text) else text


def _without_html(cell: str) -> str:
    if not _TAG.search(cell):
        cell = re.sub(f"&{_ENTITY}", lambda entity: html.unescape(entity[0]), cell)
        if not _TAG.search(cell):  # some exports escape the tags too
            return cell
    # To a parser, `salt&notes` holds an entity, and Word's `<![endif]>` is an error.
    cell = re.sub(f"&(?!{_ENTITY})", "&amp;", cell).replace("<![", "<!")
    parser = _Text()
    parser.feed(re.sub(rf"(?i)<(?=/?(?:{_BLOCKS})[\s/>])", " <", cell))  # a block ends a word
    parser.close()
    return "".join(parser.parts)


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_data(self, data: str) -> None:
        if self.cdata_elem not in ("script", "style"):
            self.parts.append(data)
