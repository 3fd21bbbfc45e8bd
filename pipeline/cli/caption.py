"""`multicap caption`."""

import json
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from ..errors import UserError
from .arguments import AddCommand, count
from .model import load_captioner, model_arguments
from .outputs import languages_of, output_arguments, outputs_of, print_result, table_of, tell
from .steering import VALUES, steering_arguments, steering_options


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

    from ..captioning.cells import certain, is_blank
    from ..captioning.result import Caption, Unreadable
    from ..reading.dataset import media_files
    from ..writing.outputs import Writer

    outputs = outputs_of(args, args.paths)
    if args.text:
        if outputs.names():
            raise UserError("--csv, --metadata, --txt, --xmp and --embed are not for --text.")
        names = "facts", *VALUES, "corrections", "min_certainty"
        if steered := [name for name in names if getattr(args, name) is not None]:
            raise UserError(f"--{steered[0].replace('_', '-')} is for files, not for --text.")
        captioner = load_captioner(args)
        for lang in languages_of(args.lang, captioner):
            for written in captioner.caption_text(args.paths, lang):
                as_json = json.dumps(asdict(written), ensure_ascii=False)
                print(as_json if args.json else written.caption)
        return 0
    files = [
        str(file)
        for path in args.paths
        for file in (media_files(Path(path)) if Path(path).is_dir() else [path])
    ]
    captioner = load_captioner(args)
    langs = languages_of(args.lang, captioner)
    options, failed = steering_options(args, captioner, args.paths), []

    def results() -> Iterator[Caption | Unreadable]:
        for lang in langs:
            stream = captioner.stream(files, lang, frames=args.frames, **options)
            for result in tqdm(stream, "caption", len(files), delay=2, disable=len(files) < 10):
                if isinstance(result, Unreadable):
                    failed.append(result)
                    print_result(result, args.json)
                elif not is_blank(shown := certain(result, outputs.min_certainty)):
                    print_result(shown, args.json)
                yield result

    writer = Writer(replace(outputs, lists=captioner.lists), langs, table_of(options))
    if report := writer.write(results(), len(files)):
        tell("\n".join(report))
    if writer.faults:
        raise UserError("\n".join(writer.faults))
    return int(bool(failed))
