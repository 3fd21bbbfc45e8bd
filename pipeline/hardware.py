"""The device and precision that this machine runs fastest."""

import os
from dataclasses import dataclass
from functools import cache

import torch

from .errors import UserError, first_line, warn

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}
MPS_TORCH = "2.13"  # the first without pytorch#181133, #182285 and #184180


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype

    def autocast(self) -> torch.autocast:
        """Mixed precision, for the decoder, whose weights stay in float32."""
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    def __str__(self) -> str:
        return f"{self.device}, {str(self.dtype).removeprefix('torch.')}"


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
