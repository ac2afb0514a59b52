"""The error trade-off of a detector, from which every threshold-free metric is read."""

from dataclasses import dataclass
from typing import Self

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


def spread(starts: Counts, ends: Counts) -> Counts:
    """Every index of every half-open range.

    >>> spread(np.array([5, 0]), np.array([7, 1])).tolist()
    [5, 6, 0]
    """
    lengths = ends - starts
    shifts: Counts = np.repeat(ends - lengths.cumsum(), lengths)
    return shifts + np.arange(shifts.size)


@dataclass(frozen=True, slots=True)
class Curve:
    """How many trials of each class are rejected as the threshold falls.

    The first class is the one to accept. As in ASVspoof, rejecting one of its trials is a miss,
    and accepting a trial of another class is a false alarm.

    Attributes
    ----------
    scores : one array per class
        A trial is rejected when its score reaches the threshold.
    thresholds : array of shape (n_points,)
        One that no score reaches, then each distinct score from the highest down.
    rejected : array of shape (n_classes, n_points)
    """

    scores: tuple[Floats, ...]
    thresholds: Floats
    rejected: Counts

    @classmethod
    def of(cls, *scores: Floats) -> Self:
        ordered = [np.sort(part) for part in scores]
        distinct = np.unique(np.concatenate(ordered))
        beyond = max(distinct[-1] + _MARGIN, np.nextafter(distinct[-1], np.inf))
        rising = np.append(distinct, beyond)
        rejected = [part.size - np.searchsorted(part, rising)[::-1] for part in ordered]
        return cls(scores, rising[::-1], np.stack(rejected))

    def points(self, scores: Floats) -> Counts:
        """For each score, the first point that rejects it."""
        return self.thresholds.size - 1 - np.searchsorted(self.thresholds[::-1], scores)
