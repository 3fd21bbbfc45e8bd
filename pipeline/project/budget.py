"""How much work `init` gives a new project, by the machine that it is on.

The choice is written into params.yaml, so what a run computes still depends on its params alone.
"""

import shutil
from typing import NamedTuple

LARGE_CARD = 10e9  # bytes of memory


class Budget(NamedTuple):
    machine: str
    size: str  # of a recipe
    exact: int  # sentences of a user's corpus that are embedded
    steps: int  # of training `plus`, for each language


CPU = Budget("a CPU", "small", 4_000, 2_000)  # each about six minutes on two cores


def machine_budget() -> Budget:
    if not shutil.which("nvidia-smi"):  # then `init` need not wait for torch
        return CPU
    import torch

    from ..hardware import detect_hardware

    if (device := detect_hardware().device).type != "cuda":
        return CPU
    card = torch.cuda.get_device_properties(device)
    if card.total_memory < LARGE_CARD:
        return CPU
    return Budget(card.name, "paper", 600_000, 40_000)  # all of COCO's text, for four epochs
