"""`multicap caption`."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from tqdm import tqdm

from ..captioning.result import Caption, Unreadable
from ..errors import UserError
from .arguments import AddCommand, job_arguments

WRITING = ("csv", "metadata", "txt", "xmp", "embed", "min_certainty")


def register(command: AddCommand) -> None:
    parser = command(caption)
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files or folders")
    parser.add_argument("--text", action="store_true", help="each PATH is a sentence instead")
    several = "default: the model's first; repeat it for several, or `all`"
    parser.add_argument("--lang", action="append", help=several)
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")
    job_arguments(parser, "to write files too")


def caption(args: Namespace) -> int:
    """Caption pictures and videos with a trained model, or write sentences in its languages."""
    from ..captioning.cells import certain, is_blank
    from ..reading.dataset import media_files
    from ..writing.corrections_file import read_corrections
    from ..writing.outputs import Writer
    from .job import STEERING, Job

    if args.text:
        if given := [x for x in ("facts", "corrections", *STEERING, *WRITING) if getattr(args, x)]:
            raise UserError(f"--{given[0].replace('_', '-')} is for files, not for --text.")
        job = Job(args, [])
        for lang in job.langs:
            for one in job.captioner.caption_text(args.paths, lang):
                print(json.dumps(asdict(one), ensure_ascii=False) if args.json else one.caption)
        return 0
    files: list[str] = []
    for path in args.paths:
        files += map(str, media_files(Path(path))) if Path(path).is_dir() else [path]
    job, failed = Job(args, args.paths), []
    if args.corrections and args.corrections.exists():
        job.options["corrections"] = read_corrections(args.corrections, args.paths)
    elif args.corrections:  # `review` makes the file at its first decision
        print(f"{args.corrections} does not exist, so nothing is corrected.", file=sys.stderr)

    def results() -> Iterator[Caption | Unreadable]:
        for lang in job.langs:
            stream = job.captioner.stream(files, lang, **job.options)
            for result in tqdm(stream, "caption", len(files), delay=2, disable=len(files) < 10):
                if isinstance(result, Unreadable):
                    failed.append(result)
                    _print(result, args.json)
                elif not is_blank(shown := certain(result, job.outputs.min_certainty)):
                    _print(shown, args.json)
                yield result

    writer = Writer(job.outputs, job.langs, job.facts)
    for line in writer.write(results(), len(files)):
        print(line, file=sys.stderr)
    if writer.faults:
        raise UserError("\n".join(writer.faults))
    return int(bool(failed))


def _print(result: Caption | Unreadable, as_json: bool) -> None:
    if isinstance(result, Unreadable):
        tqdm.write(f"error: {result.path}: {result.error}", sys.stderr)
    elif result.doubtful:
        doubt = f"the training text has little like it (confidence {result.confidence})"
        tqdm.write(f"warning: {result.path}: {doubt}.", sys.stderr)
    if as_json:
        tqdm.write(json.dumps(asdict(result), ensure_ascii=False))
    elif isinstance(result, Caption):
        row = [f"{name}: {own.value}" for name, own in result.columns.items()]
        keywords = "; ".join(keyword.value for keyword in result.keywords)
        tqdm.write("\t".join([result.path, result.caption, *filter(None, [*row, keywords])]))
