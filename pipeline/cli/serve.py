"""`multicap serve` and `multicap review`."""

import time
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path

from ..errors import UserError
from .arguments import AddCommand, count, model_arguments, whole
from .outputs import languages_of, output_arguments, outputs_of, table_of, tell
from .steering import steering_arguments, steering_options

LOOPBACK = "127.0.0.1"


def register(command: AddCommand) -> None:
    parser = command(review)
    parser.add_argument("path", type=Path, metavar="PATH", help="a folder of pictures and videos")
    parser.add_argument(
        "--corrections",
        type=Path,
        required=True,
        metavar="FILE",
        help="the CSV that keeps your decisions; it is made if it is missing",
    )
    parser.add_argument("--lang", action="append", help="default: the model's first language")
    parser.add_argument("--frames", type=count, default=8, help="per video (default: 8)")
    _port_argument(parser, 7861)
    steering_arguments(parser, corrections=False)
    parser.set_defaults(alternatives=3)
    output_arguments(parser, "to write the reviewed captions, on Export and on Ctrl+C")
    model_arguments(parser)

    parser = command(serve)
    parser.add_argument("--host", default=LOOPBACK, help=f"default: {LOOPBACK}, this machine alone")
    _port_argument(parser, 7860)
    parser.add_argument("--max-upload", type=count, default=200, metavar="MB", help="default: 200")
    model_arguments(parser)


def _port_argument(parser: ArgumentParser, port: int) -> None:
    parser.add_argument("--port", type=whole, default=port, help=f"default: {port}; 0 for any")


def review(args: Namespace) -> int:
    """Check and correct the captions of a folder, on a web page."""
    _require_extra("review")
    from ..serving import server
    from ..serving.access import token_for
    from ..serving.export import Exporter
    from ..serving.review import Review
    from ..serving.review_app import review_app

    if args.path.is_file():
        raise UserError(f"`review` takes a folder, and {args.path} is a file.")
    paths = [str(args.path)]
    outputs = outputs_of(args, paths, downloads=True)
    state = Review(args.path, args.corrections)
    exporter, token = Exporter(state, outputs), token_for(args.path, args.corrections)
    with (
        server.listen(LOOPBACK, args.port) as listener,
        server.until_stopped(),
        server.running(review_app(state, exporter, token), listener, LOOPBACK, f"/{token}/"),
    ):
        # Only now, so that the page opens while torch and the model are loading.
        from ..captioning.captioner import Captioner
        from ..serving.suggester import Suggester

        captioner = Captioner.load(args.model, backbone=args.backbone)
        lang, *others = languages_of(args.lang, captioner)
        if others:
            raise UserError("`review` shows one language at a time. Give one --lang.")
        options = steering_options(args, captioner, paths)
        outputs.check([lang], facts := table_of(options))
        state.begin(lang, captioner.languages[0], facts, args.max_chars)
        Suggester(state, captioner, args.frames, options).run()
    if state.lang:
        done = len(state.entries(reviewed_only=True))
        tell(f"{done:,} of {len(state.items):,} files are reviewed, in {args.corrections}.")
        if done and outputs.names():
            tell("\n".join(exporter.write(outputs, reviewed_only=True)))
    return 0


def serve(args: Namespace) -> int:
    """Caption uploads, on a web page and over HTTP."""
    _require_extra("serve")
    from PIL import Image

    from ..captioning.captioner import Captioner
    from ..serving import server
    from ..serving.upload_app import upload_app

    captioner = Captioner.load(args.model, backbone=args.backbone)
    with server.listen(args.host, args.port) as listener, server.until_stopped():
        captioner.caption(Image.new("RGB", (32, 32)))  # so that no visitor waits for the weights
        with server.running(upload_app(captioner, args.max_upload), listener, args.host):
            while True:
                time.sleep(3600)
    return 0


def _require_extra(command: str) -> None:
    if not all(map(find_spec, ("fastapi", "python_multipart", "uvicorn"))):
        raise UserError(f"`{command}` needs a web server. Install multicap with its extra `serve`.")
