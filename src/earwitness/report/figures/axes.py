"""From values to places."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Places = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Tick:
    place: float
    label: str


@dataclass(frozen=True, slots=True)
class Scale:
    """``start`` lies at 0 and ``end`` at 100, evenly after ``warp``. The rest stops at an edge.

    >>> Scale(10, 0).at(2.5), Scale(1, 100, np.log).at(10), Scale(0, 1).at(7)
    (75.0, 50.0, 100.0)
    """

    start: float
    end: float
    warp: Callable[[Places], Places] = np.asarray

    def places(self, values: ArrayLike) -> Places:
        ends = np.array([self.start, self.end], np.float64)
        start, end = self.warp(ends)
        inside = np.clip(np.asarray(values, np.float64), ends.min(), ends.max())
        places: Places = 100 * (self.warp(inside) - start) / (end - start or 1)
        return np.abs(places).round(2)  # never a negative zero

    def at(self, value: float) -> float:
        return float(self.places(value))

    def ticks(self, values: Iterable[float], label: Callable[[float], str]) -> list[Tick]:
        low, high = sorted((self.start, self.end))
        return [Tick(self.at(value), label(value)) for value in values if low <= value <= high]


def round_numbers(low: float, high: float, *, most: int = 6) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten, with at most ``most`` steps in the range.

    >>> round_numbers(-0.3, 4.2)
    [0.0, 1.0, 2.0, 3.0, 4.0]
    """
    if high <= low:
        return [low]
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(power * size for size in (1, 2, 5, 10) if power * size * most >= high - low)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def polyline(xs: Places, ys: Places) -> str:
    """An SVG path through the points, broken wherever a ``y`` is NaN.

    >>> polyline(np.arange(4.0), np.array([5, 6, np.nan, 8]))
    'M0 5L1 6M3 8'
    """
    missing = np.isnan(ys)
    starts = np.concatenate([[True], missing[:-1]])
    points = zip(*(each[~missing].tolist() for each in (starts, xs, ys)), strict=True)
    return "".join(f"{'M' if is_start else 'L'}{x:g} {y:g}" for is_start, x, y in points)
