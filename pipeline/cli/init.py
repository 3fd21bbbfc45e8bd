"""`multicap init`."""

import sys
from argparse import Namespace
from dataclasses import fields
from pathlib import Path

from ..errors import UserError
from .arguments import AddCommand, count, encoding_argument

# Each option of `init`, and the one that it needs.
_NEEDS = dict.fromkeys(("lang", "media", "pairs", "translate", "split_sentences"), "corpus")
_NEEDS |= dict.fromkeys(("data", "size", "study", "also_test", "limit"), "recipe")
_NEEDS |= {"references": "media", "recipe": "data"}


def register(command: AddCommand) -> None:
    parser = command(init)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--backbone", help="a hub name, a folder, or open_clip:MODEL:TAG")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--corpus", type=Path, help="a file of sentences, or a folder of such files")
    kind.add_argument(
        "--recipe", help="flickr8k, multi30k, msrvtt, msrvtt-cn, coco, flickr30k or vatex"
    )

    corpus = parser.add_argument_group("with --corpus").add_argument
    corpus("--lang", help="the language of the corpus (default: en)")
    corpus("--column", metavar="NAME|N", help="the text's column")
    corpus(
        "--fact",
        action="append",
        default=[],
        metavar="COLUMN",
        help="a column whose value is given for each picture, and never guessed; may be repeated",
    )
    corpus("--split-sentences", action="store_true", help="for rows of several sentences")
    corpus("--media", type=Path, help="a folder of pictures or videos to caption")
    corpus("--references", type=Path, help="captions of those, to score against")
    corpus("--pairs", type=Path, nargs=2, metavar=("MEDIA", "CAPTIONS"), help="to fine-tune on")
    corpus("--translate", nargs=2, metavar=("LANG", "MODEL"), help="add a language by translation")

    recipe = parser.add_argument_group("with --recipe").add_argument
    recipe("--data", type=Path, help="the folder with the benchmark's files")
    recipe("--size", choices=("small", "paper"), help="default: small, for a CPU")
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


def init(args: Namespace) -> int:
    """Create a project: the starter, one for your own text, or one for a benchmark."""
    from ..project.create import create_project
    from ..project.experiment import experiment
    from ..project.own_data import OwnData, own_data

    for option, needed in _NEEDS.items():
        if getattr(args, option) and not getattr(args, needed):
            raise UserError(f"--{option.replace('_', '-')} needs --{needed}.")
    changes = {}
    if args.corpus:
        changes = own_data(OwnData(**{f.name: getattr(args, f.name) for f in fields(OwnData)}))
    elif args.recipe:
        others = [(recipe, Path(data)) for recipe, data in args.also_test]
        size = args.size or "small"
        changes = experiment(args.recipe, args.data, size, args.study, others, args.limit)
    create_project(args.folder, changes, args.backbone)
    print(f"Created {args.folder}. Run `multicap repro` in it.", file=sys.stderr)
    return 0
