"""The arguments of `multicap`. Commands import what they need when they run, to start quickly."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from ..errors import exit_on_user_error
from . import commands, project_code
from .cache import cache


def main(argv: Sequence[str] | None = None) -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows could not carry Chinese
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    argv = list(sys.argv[1:] if argv is None else argv)
    # Before the arguments are read, as the project's code may have others.
    if argv[:1] in (["caption"], ["serve"]) and __package__ != "pipeline.cli":
        with exit_on_user_error():
            if copy := project_code.other_copy():
                project_code.hand_over(copy, argv)
    parser = _parser()
    args, unknown = parser.parse_known_args(argv)
    if unknown and args.run is not commands.repro:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    args.dvc_arguments = unknown
    with exit_on_user_error():
        sys.exit(args.run(args))


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(project_code.versions())
        parser.exit()


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _whole(text: str) -> int:
    return 0 if text == "0" else _count(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "multicap", description="Train an image and video captioner from text alone."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the release, and exit")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: commands.Command) -> argparse.ArgumentParser:
        sub = subparsers.add_parser(
            run.__name__, help=run.__doc__, description=run.__doc__, allow_abbrev=False
        )
        sub.set_defaults(run=run)
        return sub

    init = command(commands.init)
    _init_arguments(init)

    command(commands.repro)
    command(commands.upgrade)

    results = command(commands.results)
    results.add_argument("--captions", type=_count, metavar="N", help="also N items' captions")
    results.add_argument("--metrics", nargs="+", metavar="KEY", help="the columns to print")

    caption = command(commands.caption)
    _caption_arguments(caption)

    serve = command(commands.serve)
    serve.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1, this machine alone")
    serve.add_argument("--port", type=_whole, default=7860, help="default: 7860; 0 for any")
    serve.add_argument("--max-upload", type=_count, default=200, metavar="MB", help="default: 200")

    for user in (caption, serve):
        user.add_argument("--model", required=True, help="a folder, or a Hugging Face repository")
        user.add_argument("--backbone", help="the folder that a local backbone has moved to")

    score = command(commands.score)
    score.add_argument(
        "--references", type=Path, required=True, action="append", help="may be repeated"
    )
    score.add_argument("--predictions", type=Path, required=True)
    score.add_argument("--lang", default="en", help="the language of both (default: en)")
    score.add_argument("--no-meteor", action="store_true", help="skip the slowest metric")
    score.add_argument("--spice", action="store_true", help="add SPICE; downloads CoreNLP once")
    score.add_argument("--json", action="store_true", help="print one JSON object")

    words = command(commands.words)
    words.add_argument("file", type=Path, metavar="FILE")
    words.add_argument("--lang", help="default: those that the file names, or en")
    words.add_argument("--top", type=_count, default=10, help="words of each class (default: 10)")
    words.add_argument("--parser", help="a spaCy model (default: the language's small one)")
    words.add_argument("--json", action="store_true", help="print one JSON object")

    inspect = command(commands.inspect)
    inspect.add_argument("file", type=Path, metavar="FILE")
    inspect.add_argument("--rows", action="store_true", help="print each row as a JSON object")

    prune = command(cache).add_argument
    prune(
        "--prune", type=_whole, metavar="DAYS", help="remove backbones unused for so long; 0: all"
    )
    prune("--backbone", default="", help="prune only those whose name holds this text")

    for reader in (init, score, words, inspect):
        reader.add_argument("--encoding", default="utf-8", help="of text files (default: utf-8)")
    return parser


def _init_arguments(init: argparse.ArgumentParser) -> None:
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument("--backbone", help="a hub name, a folder, or open_clip:MODEL:TAG")
    kind = init.add_mutually_exclusive_group()
    kind.add_argument("--corpus", type=Path, help="a file of sentences, or a folder of such files")
    kind.add_argument(
        "--recipe", help="flickr8k, multi30k, msrvtt, msrvtt-cn, coco, flickr30k or vatex"
    )

    corpus = init.add_argument_group("with --corpus").add_argument
    corpus("--lang", help="the language of the corpus (default: en)")
    corpus("--split-sentences", action="store_true", help="for rows of several sentences")
    corpus("--media", type=Path, help="a folder of pictures or videos to caption")
    corpus("--references", type=Path, help="captions of those, to score against")
    corpus("--pairs", type=Path, nargs=2, metavar=("MEDIA", "CAPTIONS"), help="to fine-tune on")
    corpus("--translate", nargs=2, metavar=("LANG", "MODEL"), help="add a language by translation")

    recipe = init.add_argument_group("with --recipe").add_argument
    recipe("--data", type=Path, help="the folder with the benchmark's files")
    recipe("--size", choices=("small", "paper"), help="default: small, for a CPU")
    recipe("--limit", type=_count, metavar="N", help="learn from at most N sentences")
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


def _caption_arguments(caption: argparse.ArgumentParser) -> None:
    caption.add_argument("paths", nargs="+", metavar="PATH", help="files or folders")
    caption.add_argument("--text", action="store_true", help="each PATH is a sentence instead")
    caption.add_argument("--lang", help="default: the model's first language")
    caption.add_argument("--frames", type=_count, default=8, help="per video (default: 8)")
    caption.add_argument("--json", action="store_true", help="print one JSON object a line")
    write = caption.add_argument_group("to write files too").add_argument
    write("--csv", type=Path, metavar="FILE", help="a table, for a spreadsheet")
    write("--metadata", action="store_true", help="the folder's metadata.jsonl, for Hugging Face")
    write("--txt", action="store_true", help="a .txt file beside each picture or video")
    write("--overwrite", action="store_true", help="replace such files where they exist")
