"""The entry point that every stage shares."""

import os
import signal
import sys
from collections.abc import Callable

from .errors import exit_on_user_error
from .params import Params, load_params


def run_stage(main: Callable[[Params, str], None]) -> None:
    """`python -m stages.<stage> <entry>` calls `main` with params.yaml and the entry's name."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if signal.getsignal(signal.SIGINT) == signal.SIG_DFL:  # `stages` set that for the imports
        signal.signal(signal.SIGINT, signal.default_int_handler)
    with exit_on_user_error():
        main(load_params(), sys.argv[1])
