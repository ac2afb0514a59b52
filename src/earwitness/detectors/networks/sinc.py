"""The fixed band-pass filters that AASIST and RawNet2 begin with."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from earwitness.audio import SAMPLE_RATE
from earwitness.pretrained.encoders import full_precision


class SincFilters(nn.Module):
    """Mel-spaced bands: (batch, samples) to (batch, bands, samples - taps + 1)."""

    filters: Tensor

    def __init__(self, *, bands: int, taps: int) -> None:
        super().__init__()
        edges_hz = np.geomspace(700, 700 + SAMPLE_RATE / 2, bands + 1)[:, None] - 700
        cutoffs = 2 * edges_hz / SAMPLE_RATE
        low_passes = cutoffs * np.sinc(cutoffs * (np.arange(taps) - taps // 2))
        filters = np.diff(low_passes, axis=0) * np.hamming(taps)
        self.register_buffer("filters", torch.tensor(filters[:, None]).float(), persistent=False)

    def forward(self, waveforms: Tensor) -> Tensor:
        # In 16 bits, rounding noise from the loud bands would bury the quiet ones.
        with full_precision(waveforms):
            return F.conv1d(waveforms[:, None].float(), self.filters)
