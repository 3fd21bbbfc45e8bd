"""What the names in a table's header, or a JSON record's keys, mean."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from ..languages import is_language, language

# In order of preference. Names are compared without case, spaces, `_` and `-`.
TEXT_COLUMNS = ("caption", "text", "sentence", "comment", "description")
ITEM_COLUMNS = (
    *("imageid", "videoid", "filename", "imagename", "image", "video", "imagepath", "filepath"),
    *("file", "path", "img", "id"),
)
_LANGUAGE_COLUMNS = {"encap": "en", "chcap": "zh"}  # VATEX
_LANGUAGE_COLUMNS |= {"english": "en", "chinese": "zh", "german": "de", "french": "fr"}


@dataclass(frozen=True)
class Columns:
    texts: list[tuple[int, str | None]]  # each caption column, with its language if it names one
    item: int | None
    split: int | None

    def describe(self, header: Sequence[str]) -> str:
        roles = {self.item: "ids", self.split: "split"}
        roles |= {index: f"{lang or ''} captions".strip() for index, lang in self.texts}
        return ", ".join(
            f"{name.strip()} ({roles.get(i, 'unused')})" for i, name in enumerate(header)
        )


@lru_cache(maxsize=256)
def find_columns(header: tuple[str, ...]) -> Columns | None:
    """None if no name stands for captions."""
    names = [re.sub(r"[\s_-]", "", name).lower() for name in header]
    texts: list[tuple[int, str | None]] = []
    for wanted in TEXT_COLUMNS:  # `caption`, `captions`, or `caption_1` to `caption_5`
        texts = texts or [
            (i, None) for i, name in enumerate(names) if re.fullmatch(rf"{wanted}(s|\d*)", name)
        ]
    texts = texts or [(i, lang) for i, name in enumerate(header) if (lang := _language_of(name))]
    if not texts:
        return None
    item = next((names.index(name) for name in ITEM_COLUMNS if name in names), None)
    return Columns(texts, item, names.index("split") if "split" in names else None)


def _language_of(name: str) -> str | None:
    name = re.sub(rf"^(?:{'|'.join(TEXT_COLUMNS)})[ _-]", "", name.strip().lower())
    # As a column, `id` is an identifier and `no` a row number far more often than a language.
    if re.fullmatch(r"[a-z]{2}([_-][a-z]{2,4})?", name) and name not in ("id", "no"):
        return language(name) if is_language(name) else None
    return _LANGUAGE_COLUMNS.get(name)


def is_known(name: str) -> bool:
    return re.sub(r"[\s_-]", "", name).lower() in (*TEXT_COLUMNS, *ITEM_COLUMNS, "split")
