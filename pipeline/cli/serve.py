"""`multicap serve`."""

import os
from argparse import Namespace
from importlib.util import find_spec

from ..errors import UserError
from .arguments import AddCommand, count, model_arguments, whole


def register(command: AddCommand) -> None:
    parser = command(serve)
    parser.add_argument(
        "--host", default="127.0.0.1", help="default: 127.0.0.1, this machine alone"
    )
    parser.add_argument("--port", type=whole, default=7860, help="default: 7860; 0 for any")
    parser.add_argument("--max-upload", type=count, default=200, metavar="MB", help="default: 200")
    model_arguments(parser)


def serve(args: Namespace) -> int:
    """Caption uploads, on a web page and over HTTP."""
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    if find_spec("gradio") is None:
        raise UserError("`serve` needs Gradio. Install multicap with its extra `serve`.")
    from ..captioning.captioner import Captioner
    from ..serving import server

    captioner = Captioner.load(args.model, backbone=args.backbone)
    server.serve(captioner, args.host, args.port, args.max_upload)
    return 0
