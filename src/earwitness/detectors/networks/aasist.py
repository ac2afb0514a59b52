"""AASIST (Jung et al., ICASSP 2022), its light form, and CLAD (Wu et al. 2024)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from earwitness.detectors.networks.graph import EMBEDDING_WIDTH, GraphHead, GraphShape, peak_nodes
from earwitness.detectors.networks.network import Output
from earwitness.detectors.networks.residual import CHANNELS, ResidualEncoder
from earwitness.detectors.networks.sinc import SincFilters
from earwitness.detectors.networks.tiled import encode_in_tiles

_BANDS = 70


class SincEncoder(ResidualEncoder):
    """Waveforms to (batch, channels, 23, frames), with a frame for every 2,187 samples."""

    def __init__(self, channels: Sequence[int] = CHANNELS) -> None:
        super().__init__(channels, pooled=True)
        self.sinc = SincFilters(bands=_BANDS, taps=129)

    def forward(self, waveforms: Tensor) -> Tensor:
        is_inference = not (self.training or torch.is_grad_enabled())
        if is_inference and waveforms.is_cpu and not torch.is_autocast_enabled("cpu"):
            return encode_in_tiles(self, self.sinc.filters, waveforms)
        return self.layer_by_layer(waveforms)

    def layer_by_layer(self, waveforms: Tensor) -> Tensor:
        return super().forward(self.sinc(waveforms).abs())


class Aasist(nn.Module):
    def __init__(self, *, light: bool = False, dropout: float = 0.5) -> None:
        super().__init__()
        channels, shape = CHANNELS, GraphShape()
        if light:
            channels = (32, 32, 24, 24, 24, 24)
            shape = GraphShape(width=24, keep_spectral=0.4, keep_temporal=0.5, keep_joint=0.7)
        self.encoder = SincEncoder(channels)
        self.graph = GraphHead(channels[-1], shape, spectral_nodes=_BANDS // 3)
        self.dropout = nn.Dropout(dropout)
        self.classifier = nn.Linear(EMBEDDING_WIDTH, 2)

    def forward(self, waveforms: Tensor) -> Output:
        embedding = self.graph(*peak_nodes(self.encoder(waveforms)))
        return Output(self.classifier(self.dropout(embedding)), embedding)
