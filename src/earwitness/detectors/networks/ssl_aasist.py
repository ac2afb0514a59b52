"""AASIST on an encoder's features (Tak et al., Odyssey 2022), and AASIST2 (Zhang et al. 2024)."""

from torch import Tensor, nn
from torch.nn import functional as F

from earwitness.detectors.networks.classifiers import CosineClassifier
from earwitness.detectors.networks.graph import EMBEDDING_WIDTH, GraphHead, GraphShape
from earwitness.detectors.networks.network import FeatureShape, Output
from earwitness.detectors.networks.residual import (
    CHANNELS,
    PROJECTED_WIDTH,
    Res2NetBlock,
    ResidualEncoder,
)


class SslAasist(nn.Module):
    def __init__(self, shape: FeatureShape) -> None:
        super().__init__()
        channels = CHANNELS[-1]
        self.project = nn.Linear(shape.width, PROJECTED_WIDTH)
        self.encoder = ResidualEncoder()
        self.norm = nn.BatchNorm2d(channels)
        self.attention = nn.Sequential(
            nn.Conv2d(channels, 2 * channels, 1),
            nn.SELU(),
            nn.BatchNorm2d(2 * channels),
            nn.Conv2d(2 * channels, channels, 1),
        )
        self.graph = GraphHead(
            channels, GraphShape(keep_temporal=0.5), spectral_nodes=PROJECTED_WIDTH // 3
        )
        self.dropout = nn.Dropout(0.5)
        self.classifier: nn.Module = nn.Linear(EMBEDDING_WIDTH, 2)

    def forward(self, features: Tensor) -> Output:
        image = F.selu(self.norm(self.encoder(self.project(features[:, 0]).mT)))
        scores = self.attention(image)
        temporal, spectral = ((image * scores.softmax(axis)).sum(axis).mT for axis in (2, 3))
        embedding = self.graph(temporal, spectral)
        return Output(self.classifier(self.dropout(embedding)), embedding)


class Aasist2(SslAasist):
    """The authors released no code, so the sizes within the Res2Net blocks are our choice."""

    def __init__(self, shape: FeatureShape) -> None:
        super().__init__(shape)
        self.encoder = ResidualEncoder(block=Res2NetBlock)
        self.classifier = CosineClassifier(EMBEDDING_WIDTH)
