"""Rates, and the share of the machine's matrix-product limit that they reach."""

import os
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory

import torch
from torch.utils.flop_counter import FlopCounterMode

from pipeline.hardware import Hardware

Run = Callable[[], object]
ROUNDS = 3


def seconds(run: Run) -> float:
    """With an empty embedding cache, so that nothing is remembered from another round."""
    with TemporaryDirectory() as os.environ["MULTICAP_CACHE"]:
        start = time.perf_counter()
        run()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        return time.perf_counter() - start


def matrix_limit(hardware: Hardware) -> float:
    """Operations a second in one large linear layer."""
    rows = 4096 if hardware.device.type == "cpu" else 65_536
    linear = torch.nn.Linear(768, 3072).to(hardware.device, hardware.dtype).requires_grad_(False)
    x = torch.randn(rows, 768).to(linear.weight)
    best = min(seconds(partial(linear, x)) for _ in range(10))
    return 2 * rows * linear.weight.numel() / best


def measure(items: int, limit: float, ours: Run, baseline: Run | None = None) -> dict[str, float]:
    """After a warm-up, the two take turns, so that a change in the machine's speed hits both."""
    runs = [ours, baseline] if baseline else [ours]
    for run in runs:
        seconds(run)
    rounds = [[seconds(run) for run in runs] for _ in range(ROUNDS)]
    with FlopCounterMode(display=False) as counter:
        seconds(ours)
    own, *other = (median(times) for times in zip(*rounds, strict=True))
    result = {"ours": items / own}
    if other:
        result |= {"baseline": items / other[0], "ratio": other[0] / own}
    result["share_of_limit"] = counter.get_total_flops() / own / limit
    return {name: round(value, 3) for name, value in result.items()}
