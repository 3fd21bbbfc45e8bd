"""`multicap init`."""

import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..project.budget import machine_budget
from .arguments import AddCommand, choice_of, column_arguments, count, encoding_argument


def register(command: AddCommand) -> None:
    parser = command(init)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--backbone", help="a hub name, a folder, or open_clip:MODEL:TAG")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--corpus", type=Path, help="a file of sentences, a table, or a folder")
    kind.add_argument(
        "--recipe", help="flickr8k, multi30k, msrvtt, msrvtt-cn, coco, flickr30k or vatex"
    )

    needs: dict[str, tuple[str, ...]] = {"recipe": ("data",)}  # for each option, one of these
    parser.set_defaults(needs=needs)

    def only_with(*others: str) -> Callable[..., None]:
        group = parser.add_argument_group("with --" + " or --".join(others))

        def add(flag: str, **how: Any) -> None:
            needs[group.add_argument(flag, **how).dest] = others

        return add

    learning = only_with("corpus", "recipe")
    learning(
        "--exact",
        type=_count_or_all,
        metavar="N|all",
        help="embed at most N sentences, and estimate the rest (default: 4000 on a CPU; all for "
        "a recipe)",
    )
    learning("--unlabelled", type=Path, metavar="DIR", help="pictures or videos to learn from")

    corpus = only_with("corpus")
    corpus("--lang", help="the language of the corpus (default: en)")
    column_arguments(corpus)
    corpus("--split", metavar="NAME|all", help="the rows to learn (default: the training split)")
    column = partial(corpus, action="append", default=[], metavar="COLUMN")
    column("--fact", help="its value is given for each picture, and never guessed; repeatable")
    column("--predict", help="a column to fill too, with one of its own values; repeatable")
    column("--keywords", metavar="COLUMN|FILE", help="several values in a row, or a list of terms")
    corpus("--split-sentences", action="store_true", help="for rows of several sentences")
    corpus("--media", type=Path, help="a folder of pictures or videos to caption")
    only_with("media")("--references", type=Path, help="captions of those, to score against")
    column_arguments(only_with("references"), "references")
    corpus(
        "--pairs",
        type=Path,
        nargs="+",
        default=[],
        metavar=("DIR", "FILE"),
        help="captioned pictures to learn from; without FILE, those of the corpus's own rows",
    )
    column_arguments(only_with("pairs"), "pairs")
    corpus("--translate", nargs=2, metavar=("LANG", "MODEL"), help="add a language by translation")

    recipe = only_with("recipe")
    recipe("--data", type=Path, help="the folder with the benchmark's files")
    recipe("--size", choices=("small", "paper"), help="default: small on a CPU, paper on a GPU")
    recipe("--limit", type=count, metavar="N", help="learn from at most N sentences")
    several = partial(recipe, action="append", default=[])
    several("--study", help="supervised, few-shot, ablation, tuning, nic or translation")
    several("--also-test", nargs=2, metavar=("RECIPE", "DATA"), help="score on that benchmark too")
    encoding_argument(parser)


def _count_or_all(text: str) -> int | str:
    return "all" if text.lower() == "all" else count(text)


def init(args: Namespace) -> int:
    """Create a project: the starter, one for your own text, or one for a benchmark."""
    from ..project.create import create_project

    for option, others in args.needs.items():
        if getattr(args, option) and not any(getattr(args, other) for other in others):
            raise UserError(f"--{option.replace('_', '-')} needs --{' or --'.join(others)}.")
    if args.pairs[2:]:
        raise UserError("--pairs takes a folder, and at most one file of captions.")
    args.columns = {file: choice_of(args, file) for file in ("references", "pairs")}
    args.columns["corpus"] = replace(choice_of(args), facts=args.fact)
    chosen = _choose_for_machine(args) if args.corpus or args.recipe else ""
    create_project(args.folder, args)
    print(f"{chosen}Created {args.folder}. Run `multicap repro` in it.", file=sys.stderr)
    return 0


def _choose_for_machine(args: Namespace) -> str:
    """Sets the options that the user has left open, and returns a line that says so."""
    budget, told = machine_budget(), []
    option = "size" if args.recipe else "exact"
    if not getattr(args, option):
        setattr(args, option, getattr(budget, option))
        told.append(f"--{option} {getattr(args, option)}")
    if args.corpus or isinstance(args.exact, int):
        told.append(f"at most {budget.steps:,} training steps for each language")
    return f"Chosen for {budget.machine}: {', and '.join(told)}.\n" if told else ""
