"""Detection metrics in the form that gives them intervals and paired tests at any size.

This is the percentile bootstrap with each class resampled on its own, without ever building a
resample. How many of a resample's trials fall in one half of a stretch of the curve is binomial,
so it is enough to keep halving the stretches that can still hold the answer.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from earwitness.metrics.bootstrap import RESAMPLES, Difference, Interval, generator, mean_replicates
from earwitness.metrics.curve import Counts, Curve, Floats


class Estimator(ABC):
    """A metric of a `Curve`."""

    @abstractmethod
    def value(self, curve: Curve) -> float: ...

    @abstractmethod
    def replicates(self, curve: Curve, rng: Generator) -> Floats:
        """The metric on each resample."""

    @abstractmethod
    def paired_replicates(self, a: Curve, b: Curve, rng: Generator) -> Floats:
        """The difference on each resample of trials that ``a`` and ``b`` hold in the same order."""

    def interval(self, curve: Curve, *, seed: int = 0) -> Interval:
        return Interval.of(self.replicates(curve, generator(seed)))

    def difference(self, a: Curve, b: Curve, *, seed: int = 0) -> Difference:
        replicates = self.paired_replicates(a, b, generator(seed))
        return Difference.of(self.value(a) - self.value(b), replicates)


@dataclass(frozen=True)
class MeanLoss(Estimator):
    """The sum over the classes of each one's mean loss per trial."""

    losses: tuple[Callable[[Floats], Floats], ...]

    def value(self, curve: Curve) -> float:
        return float(sum(part.mean() for part in self._of(curve)))

    def replicates(self, curve: Curve, rng: Generator) -> Floats:
        return self._resample(self._of(curve), rng)

    def paired_replicates(self, a: Curve, b: Curve, rng: Generator) -> Floats:
        return self._resample(list(map(np.subtract, self._of(a), self._of(b))), rng)

    def _of(self, curve: Curve) -> list[Floats]:
        return [loss(scores) for loss, scores in zip(self.losses, curve.scores, strict=True)]

    @staticmethod
    def _resample(parts: list[Floats], rng: Generator) -> Floats:
        means = (mean_replicates(part, None, RESAMPLES, rng) for part in parts)
        return sum(means, np.zeros(RESAMPLES))


class Points(NamedTuple):
    """Many places on a curve, each with one resample's count of rejected trials per class."""

    place: Counts
    rejected: Counts

    @classmethod
    def ends(cls, rejected: Counts) -> tuple[Self, Self]:
        """The first and the last point of every resample."""
        first, last = (np.full(RESAMPLES, place) for place in (0, rejected.shape[1] - 1))
        return cls(first, rejected[:, first]), cls(last, rejected[:, last])

    def halfway_to(self, end: "Points", rejected: Counts, rng: Generator) -> "Points":
        """Draw the counts in the middle of each stretch, given those at its two ends."""
        middle = (self.place + end.place) // 2
        before = rejected[:, self.place]
        share = (rejected[:, middle] - before) / np.maximum(rejected[:, end.place] - before, 1)
        return Points(middle, self.rejected + rng.binomial(end.rejected - self.rejected, share))


class OperatingPoint(Estimator):
    """A metric that is read at one point of the curve, which differs between resamples."""

    @abstractmethod
    def read(self, rejected: Counts) -> float:
        """The metric, from counts laid out as in `Curve.rejected`."""

    @abstractmethod
    def search(self, rejected: Counts, rng: Generator) -> tuple[Floats, tuple[int, int]]:
        """The metric on each resample, and the stretch of the curve that decides them all."""

    def value(self, curve: Curve) -> float:
        return self.read(curve.rejected)

    def replicates(self, curve: Curve, rng: Generator) -> Floats:
        return self.search(curve.rejected, rng)[0]

    def paired_replicates(self, a: Curve, b: Curve, rng: Generator) -> Floats:
        # Of a trial outside a system's deciding stretch, only the side matters. That leaves few
        # kinds of trial, and a resample is a count of each kind.
        places_a, places_b = self._places(a, rng), self._places(b, rng)
        size = 1 + max(int(places.max()) for places in (*places_a, *places_b))
        kinds = []
        for first, second in zip(places_a, places_b, strict=True):
            codes, members = np.unique(first * size + second, return_counts=True)
            kinds.append((np.divmod(codes, size), first.size, members / first.size))
        differences = np.empty(RESAMPLES)
        rejected = np.empty((2, len(kinds), size), np.int64)
        for resample in range(RESAMPLES):
            for row, (places, trials, shares) in enumerate(kinds):
                picks = rng.multinomial(trials, shares)
                rejected[:, row] = [np.bincount(place, picks, size) for place in places]
            counts_a, counts_b = rejected.cumsum(axis=2)
            differences[resample] = self.read(counts_a) - self.read(counts_b)
        return differences

    def _places(self, curve: Curve, rng: Generator) -> list[Counts]:
        """Each trial's point, from 1 for all before the deciding stretch to one past its end."""
        _, (low, high) = self.search(curve.rejected, rng)
        return [curve.points(part).clip(low, high + 1) - low + 1 for part in curve.scores]
