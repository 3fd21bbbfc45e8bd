"""How shops and archives lay out their tables. Reading and `--fill` follow one declaration."""

import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from .table import Table


@dataclass(frozen=True)
class Listing:
    """How a cell lists values."""

    separator: str
    escape: str = ""  # of a value's own separator: a backslash, or quotes as in CSV

    def split(self, cell: str) -> list[str]:
        if self.escape == '"':
            line = re.sub(r"[\r\n]", " ", cell)
            return next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        parts = re.split(rf"(?<!\\){re.escape(self.separator)}", cell)
        return [part.replace(f"\\{self.separator}", self.separator) for part in parts]

    def join(self, values: list[str]) -> str:
        return self.separator.join(map(self._kept_whole, values))

    def _kept_whole(self, value: str) -> str:
        if self.escape == '"':
            needs = self.separator in value or value.startswith('"')
            return '"' + value.replace('"', '""') + '"' if needs else value
        if self.escape:
            return value.replace(self.separator, self.escape + self.separator)
        # Without an escape the mark must go. A number keeps a comma's look-alike.
        value = re.sub(r"(?<=\d),(?=\d)", "\u201a", value) if self.separator == "," else value
        return re.sub(rf" *[{re.escape(self.separator)}]+ *", " ", value).strip()


@dataclass(frozen=True)
class Layout:
    """Columns are given as regular expressions for their `plain_name`."""

    name: str
    signs: tuple[str, ...]  # it is recognised by a header that has each of these
    pictures: tuple[str, ...] = ()  # where an item's pictures are, its main one first
    labels: Mapping[str, str] = field(default_factory=dict)  # texts for one column's pictures each
    listing: Listing | None = None
    item: str = ""  # rows that agree in this are one item, and the first has its fields
    per_row: str = ""  # but each row has its own of these
    view: str = ""  # rows with a code here repeat an item for another store or language
    suffix: str = ""  # a field has a column for each such ending, which may name a language


LAYOUTS = (
    Layout(
        "Shopify",
        signs=("(url)?handle", "title|bodyhtml|vendor|imagesrc|productimageurl|imagealttext"),
        pictures=("imagesrc|productimageurl",),
        listing=Listing(","),
        item="(url)?handle",
        per_row=r"(product)?image.*|alt(text)?|variant.*|option\dvalue|sku",
    ),
    Layout(
        "WooCommerce",
        signs=("sku", "regularprice|published|isfeatured", "images"),
        pictures=("images",),
        listing=Listing(",", escape="\\"),
    ),
    Layout(
        "Magento",
        signs=("sku", "storeviewcode|baseimage|additionalimages"),
        pictures=("baseimage", "(small|thumbnail|swatch)image", "additionalimages"),
        labels={"additionalimagelabels": "additionalimages"}
        | {f"{x}imagelabel": f"{x}image" for x in ("base", "small", "thumbnail", "swatch")},
        listing=Listing(","),
        view="storeviewcode",
    ),
    Layout(
        "PrestaShop",
        signs=("imageurls.*", "imagealttexts.*|.*xyz"),
        pictures=("imageurls.*",),
        labels={"imagealttexts.*": "imageurls.*"},
        listing=Listing(",", escape='"'),
    ),
    Layout(
        "Etsy",
        signs=("title|description", "image1"),
        pictures=("image1", r"image([2-9]|\d\d)"),
        listing=Listing(","),
    ),
    Layout(
        "DSpace",
        signs=("dc(terms)?(title|description|abstract|subject|date|contributor|identifier).*",),
        listing=Listing("||"),
        suffix=r"\[.*\]$",
    ),
)


def layout_of(table: Table) -> Layout:
    fitting = (layout for layout in LAYOUTS if all(map(table.named, layout.signs)))
    return next(fitting, Layout("", ()))
