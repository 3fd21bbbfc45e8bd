"""The device and precision that this machine runs fastest, and the batches that fit there."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import torch

from .errors import UserError, first_line, warn

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}
MPS_TORCH = "2.13"  # the first without pytorch#181133, #182285 and #184180
BATCH_MEMORY = 4e9  # bytes: a CUDA card takes a CPU's batch for every so many, up to 16 of them

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype

    def autocast(self) -> torch.autocast:
        """Mixed precision, for the decoder, whose weights stay in float32."""
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    def __str__(self) -> str:
        return f"{self.device}, {str(self.dtype).removeprefix('torch.')}"


def batch_scale(device: torch.device) -> int:
    memory = torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else 0
    return min(max(int(memory / BATCH_MEMORY), 1), 16)


class Batches:
    """Batches of inference. Each time that the device runs out of memory, they are halved."""

    def __init__(self, size_on_a_cpu: int, device: torch.device) -> None:
        self.size = size_on_a_cpu * batch_scale(device)

    def map(self, work: Callable[[Sequence[T]], R], items: Sequence[T]) -> Iterator[R]:
        done = 0
        while batch := items[done : done + self.size]:
            try:
                result = work(batch)
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise UserError(
                        "The GPU lacks the memory for even one item. Close the other programs "
                        "that use it, or set MULTICAP_DEVICE=cpu."
                    ) from error
                self.size = len(batch) // 2
            else:
                done += len(batch)
                yield result


def detect_hardware() -> Hardware:
    """The overrides are environment variables: where work runs must not invalidate a stage."""
    name = os.environ.get("MULTICAP_DEVICE") or _best_device()
    if fault := _fault(name):
        raise UserError(f"MULTICAP_DEVICE is {name!r}, which torch cannot use here: {fault}")
    device = torch.empty(0, device=name).device
    precision = os.environ.get("MULTICAP_PRECISION") or (
        "bfloat16" if _has_bfloat16(device) else "float32"
    )
    if precision not in PRECISIONS:
        raise UserError(f"MULTICAP_PRECISION is {precision!r}; use {' or '.join(PRECISIONS)}.")
    return Hardware(device, PRECISIONS[precision])


@cache  # so that it warns once
def _best_device() -> str:
    mps = "mps" if torch.backends.mps.is_available() else "cpu"
    name = "cuda" if torch.cuda.is_available() else mps
    if fault := _fault(name):
        warn(f"The CPU is used, because torch cannot use this machine's GPU: {fault}")
        return "cpu"
    return name


def _fault(name: str) -> str | None:
    """Why the device cannot be used. A GPU counts as available even if torch has no code for it."""
    if name.startswith("mps") and torch.__version__ < MPS_TORCH:
        return f"before torch {MPS_TORCH}, attention on MPS gives wrong results. Upgrade torch."
    try:
        ones = torch.ones(2, 2, device=name)
        (ones @ ones).sum().item()
    except (RuntimeError, AssertionError, ImportError) as error:
        return first_line(error)
    return None


def _has_bfloat16(device: torch.device) -> bool:
    # Only real instructions count: emulated bfloat16 is many times slower than float32.
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    supported = getattr(torch.cpu, "_is_avx512_bf16_supported", None)  # it is private, and may go
    return device.type == "cpu" and supported is not None and supported()
