"""`multicap serve` and `multicap review`."""

import sys
import time
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

from ..errors import UserError
from ..serving.stop import Stop
from .arguments import AddCommand, count, job_arguments, model_arguments, whole

LOOPBACK = "127.0.0.1"


def register(command: AddCommand) -> None:
    parser = command(review)
    parser.add_argument("path", type=Path, metavar="PATH", help="a folder of pictures and videos")
    parser.add_argument("--lang", action="append", help="default: the model's first language")
    parser.add_argument("--port", type=whole, default=7861, help="default: 7861; 0 for any")
    job_arguments(parser, "to write the reviewed captions, on Export and on Ctrl+C", review=True)
    parser.set_defaults(alternatives=3)

    parser = command(serve)
    parser.add_argument("--host", default=LOOPBACK, help=f"default: {LOOPBACK}, this machine alone")
    parser.add_argument("--port", type=whole, default=7860, help="default: 7860; 0 for any")
    parser.add_argument("--max-upload", type=count, default=200, metavar="MB", help="default: 200")
    quote = "list the nearest training sentences in the answers, also with another --host"
    parser.add_argument("--quote-training-text", action="store_true", help=quote)
    model_arguments(parser)


def review(args: Namespace) -> None:
    """Check and correct the captions of a folder, on a web page."""
    _require_extra("review")
    with Stop() as stop:
        from ..serving import server
        from ..serving.access import token_for
        from ..serving.export import Exporter
        from ..serving.review import Review
        from ..serving.review_app import review_app
        from ..writing.corrections_file import CorrectionsFile
        from ..writing.outputs import Writer
        from .job import Job

        if args.path.is_file():
            raise UserError(f"`review` takes a folder, and {args.path} is a file.")
        file = CorrectionsFile(args.corrections, args.path)
        with server.listen(LOOPBACK, args.port) as listener:
            job = Job(args, [str(args.path)], review=True)
            captioner, (lang, *others) = job.captioner, job.langs
            if others:
                raise UserError("`review` shows one language at a time. Give one --lang.")
            state = Review(file, lang, captioner.languages[0], job.facts, captioner.lists)
            exporter, token = Exporter(state, job.outputs), token_for(args.path, args.corrections)

            def trial() -> None:
                """What the weights, the cache or the outputs refuse comes before the address."""
                captioner.caption(server.BLANK, lang)
                first = next(iter(state.items.values())).path
                sample = captioner.caption(first, lang, **job.options)
                Writer(job.outputs, [lang], job.facts).check(sample)

            stop.wait_for(trial)
            if not stop.heard:
                from ..serving.suggester import Suggester  # late, as it imports torch

                suggester = Suggester(state, captioner, job.options)
                app = review_app(state, exporter, token, args.max_chars)
                with server.running(app, listener, LOOPBACK, f"/{token}/"):
                    stop.wait_for(lambda: suggester.run(stop))
        report = exporter.finish()
        checked = [item.saved.checked for item in state.items.values() if item.saved]
        if unchecked := checked.count(False):
            report.append(f"Accepted without a check: {unchecked:,}.")
        done = f"{sum(checked):,} of {len(state.items):,} files are reviewed"
        print(*report, f"{done}, in {args.corrections}.", sep="\n", file=sys.stderr)


def serve(args: Namespace) -> None:
    """Caption uploads, on a web page and over HTTP."""
    _require_extra("serve")
    with Stop() as stop:
        from ..serving import server
        from ..serving.upload_app import upload_app
        from .model import load_captioner

        with server.listen(args.host, args.port) as listener:
            captioner = load_captioner(args)
            stop.wait_for(lambda: captioner.caption(server.BLANK))  # so that no visitor waits
            if not stop.heard:
                quotes = args.quote_training_text or server.is_local(listener)
                app = upload_app(captioner, args.max_upload, quotes)
                with server.running(app, listener, args.host):
                    while not stop.heard:
                        time.sleep(0.2)


def _require_extra(command: str) -> None:
    if not all(map(find_spec, ("fastapi", "python_multipart", "uvicorn"))):
        raise UserError(f"`{command}` needs a web server. Install multicap with its extra `serve`.")
