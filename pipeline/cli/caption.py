"""`multicap caption`."""

import json
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from ..errors import UserError
from .arguments import AddCommand, count, model_arguments
from .steering import NAMES, steering_arguments, steering_options


def register(command: AddCommand) -> None:
    parser = command(caption)
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files or folders")
    parser.add_argument("--text", action="store_true", help="each PATH is a sentence instead")
    parser.add_argument("--lang", help="default: the model's first language")
    parser.add_argument("--frames", type=count, default=8, help="per video (default: 8)")
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")
    write = parser.add_argument_group("to write files too").add_argument
    write("--csv", type=Path, metavar="FILE", help="a table, for a spreadsheet")
    write("--metadata", action="store_true", help="the folder's metadata.jsonl, for Hugging Face")
    write("--txt", action="store_true", help="a .txt file beside each picture or video")
    write("--overwrite", action="store_true", help="replace such files where they exist")
    steering_arguments(parser)
    model_arguments(parser)


def caption(args: Namespace) -> int:
    """Caption pictures and videos with a trained model, or write sentences in its languages."""
    from tqdm import tqdm

    from ..captioning.captioner import Captioner, Unreadable
    from .outputs import output_files, print_result

    if args.overwrite and not (args.csv or args.metadata or args.txt):
        raise UserError("--overwrite needs --csv, --metadata or --txt.")
    if args.text:
        if args.csv or args.metadata or args.txt:
            raise UserError("--csv, --metadata and --txt are for files, not for --text.")
        if steered := [name for name in NAMES if getattr(args, name) is not None]:
            raise UserError(f"--{steered[0].replace('_', '-')} is for files, not for --text.")
        captioner = Captioner.load(args.model, backbone=args.backbone)
        for written in captioner.caption_text(args.paths, args.lang):
            print(json.dumps(asdict(written), ensure_ascii=False) if args.json else written.caption)
        return 0
    # The folders are walked twice, so as to hold no list.
    total = sum(1 for _ in _expand_folders(args.paths, quiet=False))
    status = 0
    with output_files(args) as writers:
        captioner = Captioner.load(args.model, backbone=args.backbone)
        files = _expand_folders(args.paths, quiet=True)
        options = steering_options(args, captioner, args.paths)
        stream = captioner.stream(files, args.lang, frames=args.frames, **options)
        for result in tqdm(stream, "caption", total, delay=2, disable=total < 10):
            status |= isinstance(result, Unreadable)
            print_result(result, args.json)
            for write in writers:
                write(result)
    return status


def _expand_folders(paths: list[str], quiet: bool) -> Iterator[str]:
    from ..reading.dataset import media_files

    for path in paths:
        yield from map(str, media_files(Path(path), quiet)) if Path(path).is_dir() else [path]
