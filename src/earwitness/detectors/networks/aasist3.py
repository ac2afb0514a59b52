"""AASIST3 (Borodin et al., ASVspoof 2024) as released, with its Kolmogorov-Arnold layers."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from earwitness.detectors.networks.graph import EMBEDDING_WIDTH, GraphHead, GraphShape, peak_nodes
from earwitness.detectors.networks.network import FeatureShape, Output
from earwitness.detectors.networks.residual import CHANNELS, PROJECTED_WIDTH, ResidualEncoder

_KNOTS, _DEGREE = 25, 4
_SPLINES = _KNOTS - _DEGREE - 1


class KanLayer(nn.Module):
    """Like a linear layer, but each input reaches each output through a learned B-spline."""

    grid: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.base_activation = nn.PReLU()
        self.base_weight = nn.Parameter(torch.empty(outputs, inputs).uniform_(-bound, bound))
        self.spline_scaler = nn.Parameter(torch.empty(outputs, inputs).uniform_(-bound, bound))
        self.spline_weight = nn.Parameter(0.01 * torch.randn(outputs, inputs, _SPLINES))
        self.register_buffer("grid", torch.linspace(-1.5, 1.5, _KNOTS).repeat(inputs, 1))

    def forward(self, values: Tensor) -> Tensor:
        weights = (self.spline_weight * self.spline_scaler[..., None]).flatten(1)
        curved = F.linear(self._splines(values).flatten(-2), weights)
        return F.linear(self.base_activation(values), self.base_weight) + curved

    def _splines(self, values: Tensor) -> Tensor:
        """Cox-de Boor's recursion, in which each ramp rises in one spline and falls in the last."""
        offsets = values[..., None] - self.grid
        splines = ((offsets[..., :-1] >= 0) & (offsets[..., 1:] < 0)).to(offsets.dtype)
        for degree in range(1, _DEGREE + 1):
            rising = (
                splines * offsets[..., :-degree] / (self.grid[:, degree:] - self.grid[:, :-degree])
            )
            splines = rising[..., :-1] + (splines - rising)[..., 1:]
        return splines


class Emphasis(nn.Module):
    """Pre-emphasis, and then a peak of one."""

    def forward(self, waveforms: Tensor) -> Tensor:
        emphasized = waveforms - 0.97 * F.pad(waveforms[:, :-1], (1, 0))
        return emphasized / (emphasized.abs().amax(dim=1, keepdim=True) + 1e-8)


class Aasist3(nn.Module):
    def __init__(self, shape: FeatureShape) -> None:
        super().__init__()
        graph = GraphShape(branches=4, dense=KanLayer, joint_activation=nn.Identity)
        self.project = KanLayer(shape.width, PROJECTED_WIDTH)
        self.encoder = ResidualEncoder()
        self.temporal_positions = nn.Parameter(torch.randn(1, shape.frames // 3, CHANNELS[-1]))
        self.graph = GraphHead(CHANNELS[-1], graph, spectral_nodes=PROJECTED_WIDTH // 3)
        self.dropout = nn.Dropout(0.5)
        self.classifier = KanLayer(EMBEDDING_WIDTH, 2)

    def forward(self, features: Tensor) -> Output:
        temporal, spectral = peak_nodes(self.encoder(self.project(features[:, 0]).mT.abs()))
        embedding = self.graph(temporal + self.temporal_positions, spectral)
        return Output(self.classifier(self.dropout(embedding)), embedding)
