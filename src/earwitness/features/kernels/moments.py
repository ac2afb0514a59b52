"""Means and standard deviations. On a short clip, NumPy's spend most of their time in Python."""

import math

import numpy as np

from earwitness.features.native.jit import Floats, entry
from earwitness.features.native.lanes import skip


def moments(rows: Floats) -> list[list[float]]:
    """The mean of each row, and then the standard deviation of each. A flat array is one row."""
    length = rows.shape[-1]
    found = np.empty((2, rows.size // length))
    _fill(rows, found.shape[1], length, found)
    means_and_deviations: list[list[float]] = found.tolist()
    return means_and_deviations


@entry
def _fill(rows: Floats, n_rows: int, length: int, found: Floats) -> None:
    for index in range(n_rows):
        row, total, squares = skip(rows, index * length), 0.0, 0.0
        for n in range(length):
            total += row[n] - row[0]  # so that a constant row has exactly its own value
        mean = row[0] + total / length
        for n in range(length):
            squares += (row[n] - mean) * (row[n] - mean)
        found[index], found[n_rows + index] = mean, math.sqrt(squares / length)
