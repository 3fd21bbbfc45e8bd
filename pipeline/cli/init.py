"""`multicap init`."""

import io
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from ..errors import UserError, warn
from ..project.budget import Budget, machine_budget
from .arguments import AddCommand, count, encoding_argument
from .columns import choice_of, column_arguments

# Each option of `init`, and the one that it needs.
_NEEDS = dict.fromkeys(("lang", "media", "pairs", "translate", "split_sentences"), "corpus")
_NEEDS |= dict.fromkeys(("data", "size", "study", "also_test", "limit"), "recipe")
_NEEDS |= dict.fromkeys(("column", "id_column", "split", "fact", "predict", "keywords"), "corpus")
_NEEDS |= dict.fromkeys(("references_column", "references_id_column"), "references")
_NEEDS |= dict.fromkeys(("pairs_column", "pairs_id_column"), "pairs")
_NEEDS |= {"references": "media", "recipe": "data"}


def register(command: AddCommand) -> None:
    parser = command(init)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--backbone", help="a hub name, a folder, or open_clip:MODEL:TAG")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--corpus", type=Path, help="a file of sentences, a table, or a folder")
    kind.add_argument(
        "--recipe", help="flickr8k, multi30k, msrvtt, msrvtt-cn, coco, flickr30k or vatex"
    )

    learning = parser.add_argument_group("with --corpus or --recipe, for `plus`").add_argument
    learning(
        "--exact",
        type=_count_or_all,
        metavar="N|all",
        help="embed at most N sentences, and estimate the rest (default: 4000 on a CPU; all for "
        "a recipe)",
    )
    learning("--unlabelled", type=Path, metavar="DIR", help="pictures or videos to learn from")

    corpus = parser.add_argument_group("with --corpus").add_argument
    corpus("--lang", help="the language of the corpus (default: en)")
    column_arguments(corpus)
    corpus("--split", metavar="NAME|all", help="the rows to learn (default: the training split)")
    for option, metavar, text in (
        ("--fact", "COLUMN", "a column whose value is given for each picture, and never guessed"),
        ("--predict", "COLUMN", "a column to fill too, with one of its own values"),
        ("--keywords", "COLUMN|FILE", "a column with several values in a row, or a list of terms"),
    ):
        corpus(
            option, action="append", default=[], metavar=metavar, help=f"{text}; may be repeated"
        )
    corpus("--split-sentences", action="store_true", help="for rows of several sentences")
    corpus("--media", type=Path, help="a folder of pictures or videos to caption")
    corpus("--references", type=Path, help="captions of those, to score against")
    column_arguments(corpus, "references")
    corpus(
        "--pairs",
        type=Path,
        nargs="+",
        default=[],
        metavar=("DIR", "FILE"),
        help="captioned pictures to learn from; without FILE, those of the corpus's own rows",
    )
    column_arguments(corpus, "pairs")
    corpus("--translate", nargs=2, metavar=("LANG", "MODEL"), help="add a language by translation")

    recipe = parser.add_argument_group("with --recipe").add_argument
    recipe("--data", type=Path, help="the folder with the benchmark's files")
    recipe("--size", choices=("small", "paper"), help="default: small on a CPU, paper on a GPU")
    recipe("--limit", type=count, metavar="N", help="learn from at most N sentences")
    recipe(
        "--study",
        action="append",
        default=[],
        help="supervised, few-shot, ablation, tuning, nic or translation; may be repeated",
    )
    recipe(
        "--also-test",
        action="append",
        default=[],
        nargs=2,
        metavar=("RECIPE", "DATA"),
        help="evaluate every model on another benchmark too",
    )
    encoding_argument(parser)


def _count_or_all(text: str) -> int | str:
    return "all" if text.lower() == "all" else count(text)


def init(args: Namespace) -> int:
    """Create a project: the starter, one for your own text, or one for a benchmark."""
    from ..hub import hub_file
    from ..project.create import create_project

    for option, needed in _NEEDS.items():
        if getattr(args, option) and not getattr(args, needed):
            raise UserError(f"--{option.replace('_', '-')} needs --{needed}.")
    for option in ("exact", "unlabelled"):
        if getattr(args, option) and not (args.corpus or args.recipe):
            raise UserError(f"--{option} needs --corpus or --recipe.")
    if args.pairs[2:]:
        raise UserError("--pairs takes a folder, and at most one file of captions.")
    if args.backbone and Path(args.backbone).is_dir():
        hub_file(args.backbone, "config.json")  # for its refusal
    with _each_warning_once():
        inputs = create_project(args.folder, _sections(args), args.backbone)
    if inputs and args.corpus:
        from ..project.summary import summary

        try:
            print(summary(inputs), file=sys.stderr)
        except UserError as error:  # of the cache or the device: the project itself is whole
            warn(str(error))
    if inputs:
        _tell_choice(args, machine_budget())
    print(f"Created {args.folder}. Run `multicap repro` in it.", file=sys.stderr)
    return 0


def _tell_choice(args: Namespace, budget: Budget) -> None:
    options = [f"--size {budget.size}"] if args.recipe and not args.size else []
    if args.corpus and not args.exact:
        options.append(f"--exact {budget.exact}")
    if args.corpus or isinstance(args.exact, int):
        options.append(f"at most {budget.steps:,} training steps for each language")
    if options:
        print(f"Chosen for {budget.machine}: {', and '.join(options)}.", file=sys.stderr)


def _sections(args: Namespace) -> dict[str, dict[str, Any]]:
    from ..project.experiment import experiment
    from ..project.learning import with_estimates, with_unlabelled
    from ..project.own_data import OwnData, own_data

    sections = {}
    if args.corpus:
        given: dict[str, Any] = vars(args) | {
            "corpus_columns": replace(choice_of(args), facts=args.fact),
            "references_columns": choice_of(args, "references"),
            "pairs_columns": choice_of(args, "pairs"),
            "exact": None if args.exact == "all" else args.exact or machine_budget().exact,
        }
        sections = own_data(OwnData(**{field.name: given[field.name] for field in fields(OwnData)}))
    elif args.recipe:
        others = [(recipe, Path(data)) for recipe, data in args.also_test]
        size = args.size or machine_budget().size
        sections = experiment(args.recipe, args.data, size, args.study, others, args.limit)
        if isinstance(args.exact, int):
            sections = with_estimates(sections, args.exact, args.limit)
    return with_unlabelled(sections, args.unlabelled) if args.unlabelled else sections


@contextmanager
def _each_warning_once() -> Iterator[None]:
    """A file is read to make its entry, and again to check that entry."""
    printed = io.StringIO()
    try:
        with redirect_stderr(printed):
            yield
    finally:
        sys.stderr.writelines(dict.fromkeys(printed.getvalue().splitlines(keepends=True)))
