"""The device and precision that this machine runs fastest."""

import os
from dataclasses import dataclass

import torch

from .errors import UserError, first_line

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}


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
    try:
        device = torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise UserError(
            f"MULTICAP_DEVICE is {name!r}, which torch cannot use here: {first_line(error)}"
        ) from error
    precision = os.environ.get("MULTICAP_PRECISION") or (
        "bfloat16" if _has_bfloat16(device) else "float32"
    )
    if precision not in PRECISIONS:
        raise UserError(f"MULTICAP_PRECISION is {precision!r}; use {' or '.join(PRECISIONS)}.")
    return Hardware(device, PRECISIONS[precision])


def _best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _has_bfloat16(device: torch.device) -> bool:
    # Only real instructions count: emulated bfloat16 is many times slower than float32.
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    supported = getattr(torch.cpu, "_is_avx512_bf16_supported", None)  # it is private, and may go
    return device.type == "cpu" and supported is not None and supported()
