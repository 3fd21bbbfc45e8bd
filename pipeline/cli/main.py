"""The entry point of `multicap`. Commands import what they need when they run, to start quickly."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from .. import __version__
from ..errors import exit_on_user_error
from . import cache, caption, init, project, serve, text_files
from .arguments import Command


def main(argv: Sequence[str] | None = None) -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows could not carry Chinese
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    parser = _parser()
    args, unknown = parser.parse_known_args(argv)
    if unknown and args.run is not project.repro:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    args.dvc_arguments = unknown
    with exit_on_user_error():
        sys.exit(args.run(args) or 0)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "multicap", description="Train an image and video captioner from text alone."
    )
    parser.add_argument("--version", action="version", version=f"multicap {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Command) -> argparse.ArgumentParser:
        sub = subparsers.add_parser(
            run.__name__, help=run.__doc__, description=run.__doc__, allow_abbrev=False
        )
        sub.set_defaults(run=run)
        return sub

    for module in (init, project, caption, serve, text_files, cache):
        module.register(command)
    return parser
