"""Last layers whose logits are angles, for the margin losses."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from earwitness.detectors.catalogue import AM_SOFTMAX_SCALE


class AngularClassifier(nn.Module):
    """Logits of ``|embedding| * cos θ``, for A-Softmax."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(F.normalize(torch.randn(width, 2), dim=0))

    def forward(self, embedding: Tensor) -> Tensor:
        return embedding @ F.normalize(self.weight, dim=0)


class CosineClassifier(AngularClassifier):
    """Logits of ``AM_SOFTMAX_SCALE * cos θ``, for the additive-margin softmax."""

    def forward(self, embedding: Tensor) -> Tensor:
        return AM_SOFTMAX_SCALE * super().forward(F.normalize(embedding, dim=1))
