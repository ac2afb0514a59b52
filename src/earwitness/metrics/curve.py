"""The error trade-off of a detector, from which every threshold-free metric is read."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from earwitness.base.errors import InputError

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]

# How far the official scorer puts the threshold that rejects nothing beyond the last score.
_MARGIN = 0.001


def finite(values: ArrayLike, name: str) -> Floats:
    """``values`` as a float64 vector with at least one element, all of them finite."""
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers: {error}") from error
    if array.ndim != 1 or array.size == 0:
        raise InputError(f"{name} has shape {array.shape}; expected a list of one or more numbers")
    if not (good := np.isfinite(array)).all():
        index = int(good.argmin())
        raise InputError(f"{name}[{index}] is {array[index]}; every value must be finite")
    return array


def by_class(spoof_scores: ArrayLike, is_spoof: ArrayLike) -> tuple[Floats, Floats]:
    """The bona fide trials' scores and the spoofs' scores, neither of them empty."""
    scores, flags = finite(spoof_scores, "spoof_scores"), np.asarray(is_spoof)
    if flags.shape != scores.shape:
        raise InputError(f"there are {scores.size} scores, but is_spoof has shape {flags.shape}")
    if flags.dtype != bool and not (flags.dtype.kind in "iuf" and np.isin(flags, (0, 1)).all()):
        raise InputError("is_spoof must hold only True and False")
    flags = flags.astype(bool, copy=False)
    if flags.all() or not flags.any():
        only = "spoof" if flags[0] else "bona fide"
        raise InputError(f"all {flags.size} trials are {only}; both classes are needed")
    return scores[~flags], scores[flags]


def at_or_above(scores: Floats, thresholds: Floats) -> Counts:
    """How many of the scores reach each threshold."""
    return scores.size - np.searchsorted(np.sort(scores), thresholds)


def falling_thresholds(*scores: Floats) -> Floats:
    """One threshold that no score reaches, then each distinct score from the highest down."""
    distinct = np.unique(np.concatenate(scores))[::-1]
    beyond = max(distinct[0] + _MARGIN, np.nextafter(distinct[0], np.inf))
    return np.concatenate([[beyond], distinct])


@dataclass(frozen=True, slots=True)
class Curve:
    """How many trials of each class are called spoof as the threshold falls.

    The first point calls nothing spoof and the last calls everything spoof. Equal scores share
    one step. As in ASVspoof, a miss is a rejected bona fide trial and a false alarm an accepted
    spoof.
    """

    thresholds: Floats
    bonafide: Counts
    spoof: Counts

    @classmethod
    def of(cls, spoof_scores: ArrayLike, is_spoof: ArrayLike) -> Self:
        bonafide, spoof = by_class(spoof_scores, is_spoof)
        thresholds = falling_thresholds(bonafide, spoof)
        return cls(thresholds, at_or_above(bonafide, thresholds), at_or_above(spoof, thresholds))

    def rates(self, bonafide: Any, spoof: Any) -> tuple[Any, Any]:
        """Miss and false-alarm rates when so many trials of each class are called spoof."""
        return bonafide / self.bonafide[-1], (self.spoof[-1] - spoof) / self.spoof[-1]

    def gap(self, bonafide: Any, spoof: Any) -> Any:
        """Miss rate minus false-alarm rate, which rises from -1 to 1 along the curve."""
        miss, false_alarm = self.rates(bonafide, spoof)
        return miss - false_alarm

    def eer(self, *, official: bool = False) -> float:
        return float(self.eer_within(*self._crossing()[1:], official=official)[0])

    def eer_threshold(self, *, official: bool = False) -> float:
        index, start, end = self._crossing()
        if official:
            entered = self.eer_within(start, end, official=True)[1]
        else:
            entered = abs(self.gap(*end)) < abs(self.gap(*start))
        return float(self.thresholds[index if entered else index - 1])

    def eer_within(self, start: Counts, end: Counts, *, official: bool) -> tuple[Any, Any]:
        """The EER inside the step where the rates cross, and whether it lies past the start.

        ``start`` and ``end`` are (bona fide, spoof) counts; a second axis holds many resamples.
        The step is walked one trial at a time, to the first point where the rates are closest.
        """
        origin = start
        if official:
            corner = np.stack([end[0], start[1]])
            before_corner = self.gap(*corner) >= 0
            start, end = (
                np.where(before_corner, start, corner),
                np.where(before_corner, corner, end),
            )
        trials = (end - start).sum(axis=0)
        below, above = self.gap(*start), self.gap(*end)
        walked = np.minimum(np.floor(trials * below / (below - above)), trials - 1)
        near, far = (start + (end - start) * steps / trials for steps in (walked, walked + 1))
        point = np.where(abs(self.gap(*far)) < abs(self.gap(*near)), far, near)
        miss, false_alarm = self.rates(*point)
        return (miss + false_alarm) / 2, (point != origin).any(axis=0)

    def _crossing(self) -> tuple[int, Counts, Counts]:
        """The first point with as many misses as false alarms, and the counts around that step."""
        index = int(np.searchsorted(self.gap(self.bonafide, self.spoof), 0))
        start, end = (np.array([self.bonafide[i], self.spoof[i]]) for i in (index - 1, index))
        return index, start, end
