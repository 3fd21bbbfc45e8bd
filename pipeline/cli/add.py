"""`multicap add`."""

from argparse import Namespace
from pathlib import Path

from ..errors import UserError
from .arguments import AddCommand, encoding_argument


def register(command: AddCommand) -> None:
    parser = command(add)
    source = parser.add_mutually_exclusive_group(required=True).add_argument
    source("--corrections", type=Path, metavar="FILE", help="as `review` writes them")
    source("--pairs", type=Path, nargs=2, metavar=("DIR", "FILE"), help="media, and their captions")
    parser.add_argument("--media", type=Path, metavar="DIR", help="the corrected pictures' folder")
    encoding_argument(parser)


def add(args: Namespace) -> int:
    """Give this project corrections or pairs, for the next `repro` to learn from."""
    from ..project.add import add_corrections, add_pairs

    if args.corrections:
        print(add_corrections(args.corrections, args.media, args.encoding))
    elif args.media:
        raise UserError("--media is for --corrections. --pairs names its own folder.")
    else:
        print(add_pairs(args.pairs[0], args.pairs[1], args.encoding))
    return 0
