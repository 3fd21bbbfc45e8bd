"""What the commands' arguments share."""

import argparse
from collections.abc import Callable

# A command's name is its function's, its help is the docstring, and it returns the exit status.
Command = Callable[[argparse.Namespace], int]
AddCommand = Callable[[Command], argparse.ArgumentParser]


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def whole(text: str) -> int:
    return 0 if text == "0" else count(text)


def encoding_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", default="utf-8", help="of text files (default: utf-8)")
