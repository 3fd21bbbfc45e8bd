"""The commands that run inside a project: `add`, `repro`, `upgrade` and `results`."""

import sys
from argparse import Namespace
from pathlib import Path

from ..errors import UserError
from .arguments import AddCommand, count, encoding_argument


def register(command: AddCommand) -> None:
    parser = command(add)
    source = parser.add_mutually_exclusive_group(required=True).add_argument
    source("--corrections", type=Path, metavar="FILE", help="as `review` writes them")
    source("--pairs", type=Path, nargs=2, metavar=("DIR", "FILE"), help="media, and their captions")
    parser.add_argument("--media", type=Path, metavar="DIR", help="the corrected pictures' folder")
    encoding_argument(parser)

    command(repro)
    command(upgrade)

    parser = command(results)
    parser.add_argument("--captions", type=count, metavar="N", help="also N items' captions")
    parser.add_argument("--metrics", nargs="+", metavar="KEY", help="the columns to print")
    parser.add_argument(
        "--against", metavar="REV", help="also the change since this commit or DVC experiment"
    )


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


def repro(args: Namespace) -> int:
    """Run the stages whose inputs have changed. Other arguments go to `dvc repro`."""
    from ..project.repro import reproduce

    return reproduce(args.dvc_arguments)


def upgrade(args: Namespace) -> int:
    """Move this project to the installed release."""
    from ..project.upgrade import upgrade_project

    upgrade_project()
    print("Upgraded. Review it with `git diff`, commit, and run `multicap repro`.", file=sys.stderr)
    return 0


def results(args: Namespace) -> int:
    """Print a project's scores as a Markdown table, and which evaluations lead."""
    from ..params import load_params
    from ..project.results import captions, finished, scores

    evaluations = finished(params := load_params())
    parts = [captions(evaluations, args.captions)] if args.captions else []
    parts += scores(params, evaluations, args.metrics or [])
    if args.against:
        from ..project.changes import changes  # late: it imports DVC

        parts += changes(params, evaluations, args.against)
    print("\n\n".join(parts))
    return 0
