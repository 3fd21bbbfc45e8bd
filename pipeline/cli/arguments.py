"""The arguments that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..reading.columns import Choice

# A command's name is its function's, and its help is the docstring. It may return an exit status.
Command = Callable[[argparse.Namespace], int | None]
AddCommand = Callable[[Command], argparse.ArgumentParser]


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def whole(text: str) -> int:
    return 0 if text == "0" else count(text)


def encoding_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", default="utf-8", help="of text files (default: utf-8)")


def column_arguments(add: Callable[..., object], file: str = "") -> None:
    """`add` is a parser's `add_argument`. `file` names a command's other file, such as `pairs`."""
    helps = {
        "column": "the text's column or JSON key, by name or by number from 1. "
        "For several languages, repeat it as LANG=NAME",
        "id-column": "the column that names each picture. Repeated, the values are joined by _",
    }
    for option, text in helps.items():
        name = f"--{file}-{option}" if file else f"--{option}"
        shown = f"as --{option}, for the {file}" if file else text
        add(name, action="append", default=[], metavar="NAME|N", help=shown)


def choice_of(args: argparse.Namespace, file: str = "") -> "Choice":
    from ..languages import language
    from ..reading.columns import Choice

    if not file:
        return Choice(args.column, args.id_column, lang=language(vars(args).get("lang") or "en"))
    texts, ids = getattr(args, f"{file}_column"), getattr(args, f"{file}_id_column")
    return Choice(texts, ids, prefix=f"--{file}-")


def model_arguments(parser: argparse.ArgumentParser) -> None:
    default = "default: in a project, its model that has learnt the most"
    parser.add_argument("--model", help=f"a folder, or a Hugging Face repository ({default})")
    parser.add_argument("--backbone", help="the folder that a local backbone has moved to")


def job_arguments(parser: argparse.ArgumentParser, writes: str, review: bool = False) -> None:
    """Those of `caption` and `review`. `writes` heads the options for files."""
    model_arguments(parser)
    parser.add_argument("--frames", type=count, default=8, help="per video (default: 8)")
    level = "from 0 to 1: write only the texts that reach it, and leave the rest for review"
    parser.add_argument("--min-certainty", metavar="P", help=level)

    add = parser.add_argument_group("to steer the captions").add_argument
    add("--facts", type=Path, metavar="TABLE", help="each picture's id, and a column for each fact")
    add("--encoding", default="utf-8", help="of the table of facts (default: utf-8)")
    add("--must", action="append", metavar="WORDS", help="words or phrases, between commas")
    add("--never", action="append", metavar="WORDS", help="words, between commas or spaces")
    add("--min-chars", type=whole, metavar="N", help="the shortest caption allowed")
    add("--max-chars", type=count, metavar="N", help="the longest caption allowed")
    add("--alternatives", type=whole, metavar="N", help="give up to N other captions too")
    kept = "a CSV with `image` and `caption`; `review` keeps your decisions in it, and makes it"
    add("--corrections", type=Path, required=review, metavar="FILE", help=kept)

    add = parser.add_argument_group(writes).add_argument
    add("--csv", type=Path, metavar="FILE", help="a table, for a spreadsheet")
    fill = (
        "make --csv the table of --facts, with the captions in this column's blank cells; "
        "repeat it for predicted columns, and as LANG=COLUMN for several languages"
    )
    add("--fill", action="append", default=[], metavar="COLUMN", help=fill)
    add("--xmp", action="store_true", help="an XMP sidecar with alt text, beside each file")
    add("--embed", action="store_true", help="the same, into each picture's own metadata")
    add("--txt", action="store_true", help="a .txt file beside each picture or video")
    add("--metadata", action="store_true", help="the folder's metadata.jsonl, for Hugging Face")
    add("--overwrite", action="store_true", help="also replace texts that multicap did not write")
