"""`multicap caption`."""

import json
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from ..errors import UserError
from .arguments import AddCommand, count, model_arguments
from .outputs import languages_of, output_arguments, outputs_of, print_result, table_of, tell
from .steering import NAMES, steering_arguments, steering_options


def register(command: AddCommand) -> None:
    parser = command(caption)
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files or folders")
    parser.add_argument("--text", action="store_true", help="each PATH is a sentence instead")
    parser.add_argument(
        "--lang",
        action="append",
        help="default: the model's first; repeat it for several, or `all`",
    )
    parser.add_argument("--frames", type=count, default=8, help="per video (default: 8)")
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")
    output_arguments(parser)
    steering_arguments(parser)
    model_arguments(parser)


def caption(args: Namespace) -> int:
    """Caption pictures and videos with a trained model, or write sentences in its languages."""
    from tqdm import tqdm

    from ..captioning.captioner import Captioner, Unreadable
    from ..writing.entry import Entry

    if args.text:
        if args.csv or args.fill or args.metadata or args.txt or args.xmp or args.overwrite:
            raise UserError("--csv, --metadata, --txt and --xmp are for files, not for --text.")
        if steered := [name for name in NAMES if getattr(args, name) is not None]:
            raise UserError(f"--{steered[0].replace('_', '-')} is for files, not for --text.")
        captioner = Captioner.load(args.model, backbone=args.backbone)
        for lang in languages_of(args.lang, captioner):
            for written in captioner.caption_text(args.paths, lang):
                as_json = json.dumps(asdict(written), ensure_ascii=False)
                print(as_json if args.json else written.caption)
        return 0
    # The folders are walked again, so as to hold no list.
    total = sum(1 for _ in _expand_folders(args.paths, quiet=False))
    outputs, status = outputs_of(args, args.paths), 0
    captioner = Captioner.load(args.model, backbone=args.backbone)
    langs = languages_of(args.lang, captioner)
    options = steering_options(args, captioner, args.paths)
    with outputs.writer(langs, table_of(options), tell) as write:
        for lang in langs:
            files = _expand_folders(args.paths, quiet=True)
            stream = captioner.stream(files, lang, frames=args.frames, **options)
            for result in tqdm(stream, "caption", total, delay=2, disable=total < 10):
                status |= isinstance(result, Unreadable)
                print_result(result, args.json)
                write(Entry.of(result))
    return status


def _expand_folders(paths: list[str], quiet: bool) -> Iterator[str]:
    from ..reading.dataset import media_files

    for path in paths:
        yield from map(str, media_files(Path(path), quiet)) if Path(path).is_dir() else [path]
