"""Where a model runs, and at what precision."""

from __future__ import annotations

from typing import TYPE_CHECKING

from earwitness.base.errors import InputError
from earwitness.base.extras import require

if TYPE_CHECKING:
    import torch

DTYPES = ("float32", "bfloat16", "float16")


def choose_device(name: str | None = None) -> torch.device:
    """The device called ``name``; for ``None`` or ``"auto"``, the accelerator if there is one."""
    require("neural", "torch", purpose="A neural model")
    import torch

    accelerator = (
        torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
    )
    if name is None or name == "auto":
        return accelerator or torch.device("cpu")
    present = ["cpu"]
    if accelerator is not None:
        indices = range(torch.accelerator.device_count())
        present += [accelerator.type, *(f"{accelerator.type}:{index}" for index in indices)]
    if name not in present:
        raise InputError(f'device "{name}" is not available; choose from: {", ".join(present)}')
    return torch.device(name)


def choose_dtype(name: str | None, device: torch.device) -> torch.dtype:
    """The type called ``name``; for ``None`` or ``"auto"``, 16 bits on CUDA and 32 elsewhere."""
    import torch

    if name is None or name == "auto":
        if device.type != "cuda":
            return torch.float32
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    if name not in DTYPES:
        raise InputError(f'dtype "{name}" is not known; choose from: {", ".join(DTYPES)}')
    dtype: torch.dtype = getattr(torch, name)
    return dtype
