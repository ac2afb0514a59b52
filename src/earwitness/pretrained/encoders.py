"""Speech encoders as front ends: wav2vec 2.0, WavLM, HuBERT and Whisper. This loads torch."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor


def full_precision(like: Tensor) -> AbstractContextManager[object]:
    """Suspend mixed precision on the device of ``like``."""
    kind = like.device.type
    return torch.autocast(kind, enabled=False) if kind != "meta" else nullcontext()
