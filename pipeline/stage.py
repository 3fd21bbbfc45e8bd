"""`python -m multicap.stage STAGE ENTRY`, which is the command of every stage in dvc.yaml."""

import os
import sys
from importlib import import_module

from .errors import exit_on_user_error

if __name__ == "__main__":
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    with exit_on_user_error():  # the imports too, so that Ctrl-C during them prints nothing
        from .params import load_params

        stage, *entry = sys.argv[1:]
        import_module(f".stages.{stage}", __package__).main(load_params(), *entry)
