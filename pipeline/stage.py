"""The entry point that every stage shares."""

import os
import sys
from collections.abc import Callable

from .errors import exit_on_user_error
from .params import Params, load_params


def run_stage(main: Callable[[Params, str], None]) -> None:
    """`python -m stages.<stage> <entry>` calls `main` with params.yaml and the entry's name."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    with exit_on_user_error():
        main(load_params(), sys.argv[1])
