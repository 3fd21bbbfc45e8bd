"""The model that `caption`, `review` and `serve` use: the one named, or else the project's."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from .. import layout
from ..captioning.captioner import Captioner
from ..errors import UserError
from ..params import load_params


def load_captioner(args: Namespace) -> Captioner:
    if (model := args.model) is None:
        model = _project_model()
        print(f"Using the model {model}.", file=sys.stderr)
    return Captioner.load(model, backbone=args.backbone)


def _project_model() -> Path:
    """Of those that are trained, the last in the chain from text alone to added pairs."""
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
