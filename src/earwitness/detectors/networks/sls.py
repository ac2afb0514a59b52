"""Sensitive layer selection (Zhang, Wen and Hu, ACM Multimedia 2024)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from earwitness.detectors.networks.network import FeatureShape, Output

_WIDTH = 1024


class LayerSelection(nn.Module):
    def __init__(self, shape: FeatureShape) -> None:
        super().__init__()
        self.gate = nn.Linear(shape.width, 1)
        self.norm = nn.BatchNorm2d(1)
        self.embed = nn.Linear((shape.frames // 3) * (shape.width // 3), _WIDTH)
        self.classifier = nn.Linear(_WIDTH, 2)

    def forward(self, features: Tensor) -> Output:
        gates = torch.sigmoid(self.gate(features.mean(dim=2, keepdim=True)))
        image = F.selu(self.norm((features * gates).sum(dim=1, keepdim=True)))
        embedding = F.selu(self.embed(F.max_pool2d(image, 3).flatten(1)))
        return Output(F.selu(self.classifier(embedding)), embedding)
