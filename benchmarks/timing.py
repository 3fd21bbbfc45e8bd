"""Rates, and the share of the machine's matrix-product limit that they reach."""

import os
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import torch
from torch.utils.flop_counter import FlopCounterMode

from pipeline.hardware import Hardware

Run = Callable[[], object]


class Timed(NamedTuple):
    items: int
    run: Run


def seconds(run: Run) -> float:
    """With an empty embedding cache, so that nothing is remembered from another round."""
    with TemporaryDirectory() as os.environ["MULTICAP_CACHE"]:
        start = _when_idle()
        run()
        return _when_idle() - start


def _when_idle() -> float:
    """A GPU works on after the call that gave it the work has returned."""
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.perf_counter()


def matrix_limit(hardware: Hardware, rows: int) -> float:
    """Operations a second in one large linear layer."""
    linear = torch.nn.Linear(768, 3072).to(hardware.device, hardware.dtype).requires_grad_(False)
    x = torch.randn(rows, 768).to(linear.weight)
    best = min(seconds(partial(linear, x)) for _ in range(10))
    return 2 * rows * linear.weight.numel() / best


def measure(
    rounds: int, limit: float, ours: Timed, baseline: Timed | None = None
) -> dict[str, float]:
    """After a warm-up, the two take turns, so that a change in the machine's speed hits both."""
    sides = [ours, baseline] if baseline else [ours]
    for side in sides:
        seconds(side.run)
    rates = [[side.items / seconds(side.run) for side in sides] for _ in range(rounds)]
    with FlopCounterMode(display=False) as counter:
        seconds(ours.run)
    own, *other = map(median, zip(*rates, strict=True))
    result = {"items": ours.items, "seconds": ours.items / own, "ours": own}
    if other:
        result |= {"baseline": other[0], "ratio": own / other[0]}
    result["share_of_limit"] = counter.get_total_flops() / result["seconds"] / limit
    return {name: round(value, 3) for name, value in result.items()}
