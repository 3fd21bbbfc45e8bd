"""The state after each epoch, from which a killed run goes on to the same weights."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from ..errors import warn
from ..storage import atomic, file_hash, stamp, text_hash

Curve = list[dict[str, float]]


@dataclass
class Progress:
    epochs: int = 0
    curve: Curve = field(default_factory=list)
    best: dict[str, torch.Tensor] = field(default_factory=dict)  # weights, by validation


def fingerprint(inputs: Sequence[Path], settings: Sequence[object]) -> str:
    """All that decides the weights: the input files, the settings, and the code."""
    package, folders = Path(__file__).parents[1], ("training", "models", "methods")
    places = [*(package / folder for folder in folders), Path("pipeline/methods")]  # a project's
    code = sorted(file for place in places for file in place.rglob("*.py"))
    return text_hash(repr([*map(file_hash, [*inputs, *code]), *settings]))


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    fingerprint: str  # another run's checkpoint is passed over

    def save(
        self, decoder: torch.nn.Module, optimizer: torch.optim.Optimizer, progress: Progress
    ) -> None:
        tensors = {f"decoder/{name}": value for name, value in decoder.state_dict().items()}
        tensors |= {f"best/{name}": value for name, value in progress.best.items()}
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": value for name, value in state.items()}
        done = json.dumps({"run": self._run(), "epochs": progress.epochs, "curve": progress.curve})
        with atomic(self.path) as scratch:
            scratch.write_bytes(save({k: v.cpu() for k, v in tensors.items()}, {"progress": done}))

    def restore(self, decoder: torch.nn.Module, optimizer: torch.optim.Optimizer) -> Progress:
        if not self.path.exists():
            return Progress()
        try:
            with safe_open(self.path, "pt") as file:
                progress = json.loads(file.metadata()["progress"])
        except SafetensorError:
            warn(f"{self.path} is damaged, so training starts over.")
            return Progress()
        if progress["run"] != self._run():
            return Progress()
        groups: dict[str, dict[str, torch.Tensor]] = {}
        for key, value in load_file(self.path).items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = value.clone()  # lets go of the mapped file
        decoder.load_state_dict(groups.pop("decoder"))
        best = groups.pop("best", {})
        state = {int(index): values for index, values in groups.items()}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        return Progress(progress["epochs"], progress["curve"], best)

    def _run(self) -> dict[str, Any]:
        return stamp("checkpoint") | {"fingerprint": self.fingerprint}
