"""The commands that run inside a project: `repro`, `upgrade` and `results`."""

import sys
from argparse import Namespace

from .arguments import AddCommand, count


def register(command: AddCommand) -> None:
    command(repro)
    command(upgrade)

    parser = command(results)
    parser.add_argument("--captions", type=count, metavar="N", help="also N items' captions")
    parser.add_argument("--metrics", nargs="+", metavar="KEY", help="the columns to print")
    parser.add_argument(
        "--against", metavar="REV", help="also the change since this commit or DVC experiment"
    )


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
    from ..project.results import captions_list, changes_table, leads_list, scores_table

    params = load_params()
    parts = [
        captions_list(params, args.captions) if args.captions else "",
        scores_table(params, args.metrics),
        leads_list(params),
        changes_table(params, args.against) if args.against else "",
    ]
    print("\n\n".join(filter(None, parts)))
    return 0
