"""BiCrossMamba-ST (El Kheir, Polzehl and Möller, Interspeech 2025)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from earwitness.detectors.networks.aasist import SincEncoder
from earwitness.detectors.networks.classifiers import AngularClassifier
from earwitness.detectors.networks.mamba import BiMamba, RmsNorm
from earwitness.detectors.networks.network import FeatureShape, Output
from earwitness.detectors.networks.residual import CHANNELS, PROJECTED_WIDTH, ResidualEncoder

_WIDTH = CHANNELS[-1]


class Stream(nn.Module):
    """The temporal or the spectral half of the network, on (batch, steps, width)."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*(BiMamba(_WIDTH) for _ in range(3)))
        self.attention = nn.MultiheadAttention(_WIDTH, num_heads=1, batch_first=True)
        self.attention_norm = nn.LayerNorm(_WIDTH)
        self.norm = RmsNorm(_WIDTH, eps=1e-6)
        self.pool = nn.Linear(_WIDTH, 1)

    def summarize(self, own: Tensor, other: Tensor) -> Tensor:
        heard, _ = self.attention(own, other, other, need_weights=False)
        sequence = self.norm(self.attention_norm(own + heard))
        return torch.sum(sequence * self.pool(sequence).softmax(dim=1), dim=1)


class BiCrossMamba(nn.Module):
    """Reads an encoder's features of this ``shape``, or without one, the waveform."""

    def __init__(self, shape: FeatureShape | None = None) -> None:
        super().__init__()
        self.project = nn.Linear(shape.width, PROJECTED_WIDTH) if shape else None
        self.encoder = ResidualEncoder() if shape else SincEncoder()
        self.norm = nn.BatchNorm2d(_WIDTH)
        self.attention = nn.Sequential(
            nn.Conv2d(_WIDTH, 1, 3, padding=1), nn.SELU(), nn.BatchNorm2d(1), nn.Conv2d(1, 1, 1)
        )
        self.temporal = Stream()
        self.spectral = Stream()
        self.classifier = AngularClassifier(2 * _WIDTH)

    def forward(self, inputs: Tensor) -> Output:
        if self.project is None:
            image = self.encoder(inputs).mT
        else:
            image = self.encoder(self.project(inputs[:, 0]).abs())
        image = F.selu(self.norm(image))  # (batch, channels, time, frequency)
        scores = self.attention(image)
        image = image * scores.flatten(1).softmax(dim=1).view(scores.shape)
        temporal = self.temporal.blocks(image.sum(dim=3).mT)
        spectral = self.spectral.blocks(image.sum(dim=2).mT)
        halves = (
            self.temporal.summarize(temporal, spectral),
            self.spectral.summarize(spectral, temporal),
        )
        embedding = torch.cat(halves, dim=1)
        return Output(self.classifier(embedding), embedding)
