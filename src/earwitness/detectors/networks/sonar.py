"""SONAR-Full (Hidekel et al., ICML 2026): content and residual, heard apart and then fused."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from earwitness.detectors.networks.network import FeatureShape, Output
from earwitness.detectors.networks.ssl_aasist import SslAasist
from earwitness.pretrained.encoders import full_precision

_FILTERS, _TAPS = 30, 5


class ResidualFilter(nn.Module):
    """Thirty short learned filters, mixed to one waveform."""

    def __init__(self) -> None:
        super().__init__()
        self.filters = nn.Conv1d(1, _FILTERS, _TAPS, bias=False)
        self.mix = nn.Conv1d(_FILTERS, 1, 1, bias=False)

    def forward(self, waveforms: Tensor) -> Tensor:
        # The authors subtract the taps' sum, not their mean, and their weights depend on it.
        taps = self.filters.weight - self.filters.weight.sum(dim=-1, keepdim=True)
        mixed = (self.mix.weight.view(-1, 1, 1) * taps).sum(dim=0, keepdim=True)
        with full_precision(waveforms):
            return F.conv1d(waveforms[:, None], mixed, padding=_TAPS // 2)[:, 0]


class TwoEncoders(nn.Module):
    """Waveforms to two states: the content's features, and the residual's."""

    def __init__(self, content: nn.Module, residual: nn.Module) -> None:
        super().__init__()
        self.content = content
        self.filter = ResidualFilter()
        self.residual = residual

    def forward(self, waveforms: Tensor) -> Tensor:
        return torch.cat([self.content(waveforms), self.residual(self.filter(waveforms))], dim=1)


class Sonar(SslAasist):
    def __init__(self, shape: FeatureShape) -> None:
        super().__init__(shape)
        self.exchange = nn.MultiheadAttention(shape.width, num_heads=8, batch_first=True)
        self.fuse = nn.Linear(2 * shape.width, shape.width)

    def forward(self, features: Tensor) -> Output:
        content, residual = features.unbind(dim=1)
        heard = [
            self.exchange(asking, asked, asked, need_weights=False)[0]
            for asking, asked in ((content, residual), (residual, content))
        ]
        fused = self.fuse(torch.cat(heard, dim=-1))
        return super().forward(fused[:, None])._replace(streams=(content, residual))
