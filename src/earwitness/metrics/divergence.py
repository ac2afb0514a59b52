"""Distance between two distributions over the same categories."""

import numpy as np
from numpy.typing import ArrayLike

from earwitness.base.errors import InputError
from earwitness.metrics.curve import Floats, finite


def jensen_shannon(p: ArrayLike, q: ArrayLike) -> float:
    """Jensen-Shannon divergence in bits (not its square root), from counts or shares.

    >>> jensen_shannon([3, 1], [6, 2]), jensen_shannon([5, 0], [0, 2])
    (0.0, 1.0)
    """
    first, second = _shares(p, "p"), _shares(q, "q")
    if first.size != second.size:
        raise InputError(f"p has {first.size} categories and q has {second.size}")
    middle = (first + second) / 2
    return max(0.0, (_relative_entropy(first, middle) + _relative_entropy(second, middle)) / 2)


def _shares(counts: ArrayLike, name: str) -> Floats:
    values = finite(counts, name)
    if values.min() < 0 or not values.any():
        raise InputError(f"{name} must hold counts: none negative, and not all zero")
    return values / float(values.sum())


def _relative_entropy(p: Floats, q: Floats) -> float:
    seen = p > 0
    return float(p[seen] @ np.log2(p[seen] / q[seen]))
