"""The options that steer a caption, which `caption` and `review` share."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

from ..errors import UserError
from .arguments import count, whole

if TYPE_CHECKING:
    from ..captioning.captioner import Captioner
    from ..captioning.options import Options

VALUES = ("must", "never", "min_chars", "max_chars", "alternatives")  # that need no reading


def steering_arguments(parser: ArgumentParser, review: bool = False) -> None:
    """`review` needs a file of corrections, and reads it itself."""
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
    parser.set_defaults(reads_corrections=not review, alternatives=3 if review else None)


def steering_options(args: Namespace, captioner: "Captioner", paths: Sequence[str]) -> "Options":
    """Reads the tables, and says what they lack for `paths`, the command's files and folders."""
    from ..captioning.corrections import read_corrections
    from ..captioning.facts_table import read_facts
    from ..reading.dataset import files_in

    options = cast("Options", {name: getattr(args, name) for name in VALUES})
    if args.facts:
        # `review` can fill the table from its page, so it needs no --fill.
        if not (captioner.facts or captioner.columns or args.fill) and args.reads_corrections:
            raise UserError(
                "This model has no facts. Train one with `multicap init --fact COLUMN`, or "
                "give the words with --must."
            )
        files = files_in(paths)
        options["facts"] = table = read_facts(args.facts, captioner.facts, files, args.encoding)
        table.check(files)
    if args.reads_corrections and args.corrections:
        if args.corrections.exists():
            options["corrections"] = read_corrections(args.corrections, paths)
        else:  # `review` makes the file at its first decision
            print(f"{args.corrections} does not exist, so nothing is corrected.", file=sys.stderr)
    return options
