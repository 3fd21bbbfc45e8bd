"""The options that name a file's columns."""

from argparse import Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..reading.columns import Choice


def column_arguments(add: Callable[..., object], file: str = "") -> None:
    """`add` is a parser's `add_argument`. `file` names a command's other file, such as `pairs`."""
    helps = {
        "column": "the text's column or JSON key, by name or by number from 1. "
        "For several languages, repeat it as LANG=NAME",
        "id-column": "the column that names each picture. Repeated, the values are joined by _",
    }
    for option, text in helps.items():
        shown = f"as --{option}, for the {file}" if file else text
        add(f"{_prefix(file)}{option}", action="append", default=[], metavar="NAME|N", help=shown)


def choice_of(args: Namespace, file: str = "") -> "Choice":
    from ..languages import language
    from ..reading.columns import Choice

    start = f"{file}_" if file else ""
    texts, ids = (getattr(args, start + option) for option in ("column", "id_column"))
    lang = None if file else language(getattr(args, "lang", None) or "en")
    return Choice(texts, ids, prefix=_prefix(file), lang=lang)


def _prefix(file: str) -> str:
    return f"--{file}-" if file else "--"
