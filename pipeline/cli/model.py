"""The model that `caption`, `review` and `serve` use: the one named, or else the project's."""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from .. import layout
from ..errors import UserError

if TYPE_CHECKING:
    from ..captioning.captioner import Captioner


def model_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        help="a folder, or a Hugging Face repository (default: in a project, its model that has "
        "learnt the most)",
    )
    parser.add_argument("--backbone", help="the folder that a local backbone has moved to")


def load_captioner(args: Namespace) -> "Captioner":
    if (model := args.model) is None:
        model = _project_model()
        print(f"Using the model {model}.", file=sys.stderr)
    from ..captioning.captioner import Captioner  # late, so that no refusal waits for torch

    return Captioner.load(model, backbone=args.backbone)


def _project_model() -> Path:
    """Of those that are trained, the last in the chain from text alone to added pairs."""
    from ..params import load_params

    folders = [Path.cwd(), *Path.cwd().parents]
    root = next((folder for folder in folders if (folder / "params.yaml").is_file()), None)
    if not root:
        raise UserError("Outside a project, --model is needed: a model's folder or repository.")
    params = load_params(root / "params.yaml")
    trained = [n for n in params.model_names if (root / layout.model(n) / "config.json").exists()]
    if not trained:
        raise UserError("This project has no model yet. Run `multicap repro`, or give --model.")
    paired = {name: entry for name, entry in params.paired_models.items() if name in trained}
    built_on = {params.model_in(entry.start) for entry in paired.values()}

    def learnt(name: str) -> tuple[bool, ...]:
        usual = name in ("plus", "tuned")
        return name in paired, name in params.adapted_models, name not in built_on, usual

    return Path(os.path.relpath(root / layout.model(max(trained, key=learnt))))
