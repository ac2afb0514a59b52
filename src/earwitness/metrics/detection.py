"""How well scores rank spoofs above bona fide speech."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from earwitness.metrics.bootstrap import Interval
from earwitness.metrics.curve import Counts, Curve, Floats, by_class
from earwitness.metrics.estimators import OperatingPoint, Points


def eer(spoof_scores: ArrayLike, *, is_spoof: ArrayLike, official: bool = False) -> float:
    """Equal error rate, as a fraction. One above 0.5 is returned as it is.

    Trials are rejected one at a time, from the highest score down, and the EER is the mean of the
    two error rates where they are closest. Trials with equal scores have no order, so each counts
    as an equal share of its group: a straight line on the ROC curve. Unless a bona fide trial ties
    with a spoof, that is the ASVspoof scorer's value.

    Parameters
    ----------
    spoof_scores : array-like of shape (n_trials,)
        Higher means more likely spoofed.
    is_spoof : array-like of bool, of shape (n_trials,)
        Both classes must occur.
    official : bool
        Break ties as the ASVspoof scorer does, against the detector.

    Examples
    --------
    >>> eer([0.1, 0.6, 0.4, 0.9], is_spoof=[False, False, True, True])
    0.5
    >>> eer([1, 1], is_spoof=[False, True]), eer([1, 1], is_spoof=[False, True], official=True)
    (0.5, 1.0)
    """
    return EqualError(official).value(Curve.of(*by_class(spoof_scores, is_spoof)))


def eer_threshold(spoof_scores: ArrayLike, *, is_spoof: ArrayLike, official: bool = False) -> float:
    """The threshold at which the two error rates are closest; a score that reaches it is spoof.

    It is one of the scores, or just above them all. With ``official`` it is the ASVspoof scorer's
    threshold, negated.

    >>> eer_threshold([0.1, 0.2, 0.7, 0.9], is_spoof=[False, False, True, True])
    0.7
    """
    return EqualError(official).threshold(Curve.of(*by_class(spoof_scores, is_spoof)))


def eer_interval(
    spoof_scores: ArrayLike, *, is_spoof: ArrayLike, official: bool = False, seed: int = 0
) -> Interval:
    """95% bootstrap interval of `eer`, each class resampled on its own. Fast at any size."""
    return EqualError(official).interval(Curve.of(*by_class(spoof_scores, is_spoof)), seed=seed)


def auc(spoof_scores: ArrayLike, *, is_spoof: ArrayLike) -> float:
    """Area under the ROC curve: the chance that a spoof outscores a bona fide trial, ties as half.

    >>> auc([0.1, 0.5, 0.5, 0.9], is_spoof=[False, False, True, True])
    0.875
    """
    bonafide, spoof = Curve.of(*by_class(spoof_scores, is_spoof)).rejected
    return float(np.trapezoid(spoof / spoof[-1], bonafide) / bonafide[-1])


@dataclass(frozen=True)
class EqualError(OperatingPoint):
    """The EER of a curve with two classes, under the tie rules that `eer` describes."""

    official: bool = False

    def read(self, rejected: Counts) -> float:
        place = crossing(rejected)
        return float(self.walk(rejected[:, place - 1], rejected[:, place], rejected[:, -1])[0])

    def threshold(self, curve: Curve) -> float:
        place = crossing(curve.rejected)
        start, end, totals = curve.rejected[:, [place - 1, place, -1]].T
        if self.official:
            entered = (self.walk(start, end, totals)[1] != start).any()
        else:
            entered = abs(gap(end, totals)) < abs(gap(start, totals))
        return float(curve.thresholds[place if entered else place - 1])

    def search(self, rejected: Counts, rng: Generator) -> tuple[Floats, tuple[int, int]]:
        totals = rejected[:, -1]
        start, end = Points.ends(rejected)
        while (end.place - start.place > 1).any():
            middle = start.halfway_to(end, rejected, rng)
            crossed = gap(middle.rejected, totals) >= 0
            start = Points(*(np.where(crossed, a, b) for a, b in zip(start, middle, strict=True)))
            end = Points(*(np.where(crossed, a, b) for a, b in zip(middle, end, strict=True)))
        low, high = int(start.place.min()), int(end.place.max())
        # Further resamples must not cross outside the stretch, so leave them room.
        room = (high - low) // 3
        return self.walk(start.rejected, end.rejected, totals)[0], (low - room, high + room)

    def walk(self, start: Counts, end: Counts, totals: Counts) -> tuple[Any, Any]:
        """Go trial by trial through the step where the rates cross, to where they are closest.

        Returns the EER and the counts there. A second axis of the counts holds many resamples.
        """
        if self.official:
            corner = np.stack([end[0], start[1]])
            crossed = gap(corner, totals) >= 0
            start, end = np.where(crossed, start, corner), np.where(crossed, corner, end)
        trials = (end - start).sum(axis=0)
        below, above = gap(start, totals), gap(end, totals)
        walked = np.minimum(np.floor(trials * below / (below - above)), trials - 1)
        near, far = (start + (end - start) * steps / trials for steps in (walked, walked + 1))
        point = np.where(abs(gap(far, totals)) < abs(gap(near, totals)), far, near)
        return sum(rates(point, totals)) / 2, point


def rates(rejected: Any, totals: Any) -> tuple[Any, Any]:
    """Miss and false-alarm rates, from how much of each of the two classes is rejected."""
    return rejected[0] / totals[0], (totals[1] - rejected[1]) / totals[1]


def gap(rejected: Any, totals: Any) -> Any:
    """Miss rate minus false-alarm rate, which rises from -1 to 1 along a curve."""
    miss, false_alarm = rates(rejected, totals)
    return miss - false_alarm


def crossing(rejected: Counts | Floats) -> int:
    """The first point of a curve at which the miss rate reaches the false-alarm rate."""
    places = range(rejected.shape[1])
    return bisect_left(places, 0, key=lambda place: gap(rejected[:, place], rejected[:, -1]))
