"""The convolutional encoder that the AASIST family and BiCrossMamba share."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

CHANNELS = (32, 32, 64, 64, 64, 64)


def shortcut(inputs: int, outputs: int) -> nn.Module:
    return (
        nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, (1, 3), padding=(0, 1))
    )


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(inputs, outputs, (2, 3), padding=(1, 1))
        self.norm = nn.BatchNorm2d(outputs)
        self.second = nn.Conv2d(outputs, outputs, (2, 3), padding=(0, 1))
        self.shortcut = shortcut(inputs, outputs)

    def forward(self, image: Tensor) -> Tensor:
        result: Tensor = self.second(F.selu(self.norm(self.first(image)))) + self.shortcut(image)
        return result


class ResidualEncoder(nn.Module):
    """A map of (batch, height, width) to (batch, channels, height / 3, width / 3).

    With ``pooled``, every block divides the width by three again.
    """

    def __init__(
        self,
        channels: Sequence[int] = CHANNELS,
        *,
        pooled: bool = False,
        block: Callable[[int, int], nn.Module] = ResidualBlock,
    ) -> None:
        super().__init__()
        self.pooled = pooled
        self.norm = nn.BatchNorm2d(1)
        self.blocks = nn.ModuleList(block(*pair) for pair in pairwise((1, *channels)))

    def forward(self, maps: Tensor) -> Tensor:
        image = F.selu(self.norm(F.max_pool2d(maps[:, None], 3)))
        for block in self.blocks:
            image = F.max_pool2d(block(image), (1, 3)) if self.pooled else block(image)
        return image
