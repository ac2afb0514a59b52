"""Cutting a waveform to the length that a network expects."""

import math

from torch import Tensor


def fit_length(waveform: Tensor, samples: int) -> Tensor:
    """Keep the start of the last axis, repeating it end to end if it is too short.

    Examples
    --------
    >>> import torch
    >>> fit_length(torch.tensor([1, 2, 3]), 7).tolist()
    [1, 2, 3, 1, 2, 3, 1]
    """
    return waveform.tile(math.ceil(samples / waveform.shape[-1]))[..., :samples]


def spans(length: int, window: int) -> list[tuple[int, int]]:
    """The fewest evenly spaced windows that cover ``length`` samples.

    Examples
    --------
    >>> spans(10, 4), spans(3, 4)
    ([(0, 4), (3, 7), (6, 10)], [(0, 3)])
    """
    steps = math.ceil(length / window) - 1
    if steps < 1:
        return [(0, length)]
    starts = (step * (length - window) // steps for step in range(steps + 1))
    return [(start, start + window) for start in starts]
