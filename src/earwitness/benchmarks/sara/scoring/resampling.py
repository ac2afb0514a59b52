"""Rates with their counts and intervals. One set of resamples serves a whole run.

Sources are drawn, each with all that derives from it, so any two rates of a run are paired.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from earwitness.metrics import Difference, Interval
from earwitness.metrics.bootstrap import draws
from earwitness.metrics.curve import Floats
from earwitness.metrics.inference import holm

Name = TypeVar("Name")
Counts: TypeAlias = tuple[ArrayLike, ArrayLike]

RESAMPLES = 2000
FEWEST_FOR_A_TEST = 10

_RESAMPLES_AT_ONCE = 250


@dataclass(frozen=True, slots=True)
class Rate:
    """``count`` out of ``of``. Of nothing, there is no ``value``.

    A mean of rates carries their summed counts, and says how many it ``skipped`` for having none.
    """

    value: float | None
    count: float
    of: float
    interval: Interval | None = None
    skipped: int = 0


@dataclass(frozen=True, slots=True)
class Shift:
    """One rate minus another. ``p_holm`` is ``p_value`` corrected for the tests of its kind."""

    value: float | None
    interval: Interval | None = None
    p_value: float | None = None
    p_holm: float | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Sampled:
    """A rate with its value on each resample, and the number of ``clips`` that it rests on."""

    rate: Rate
    clips: int
    replicates: Floats = field(repr=False)

    def __sub__(self, other: "Sampled") -> Shift:
        """A few clips that agree make every resample agree, so they are given no test."""
        if self.rate.value is None or other.rate.value is None:
            return Shift(None)
        value, replicates = self.rate.value - other.rate.value, self.replicates - other.replicates
        if np.isnan(replicates).all():
            return Shift(value)
        found = Difference.of(value, replicates)
        is_testable = min(self.clips, other.clips) >= FEWEST_FOR_A_TEST
        return Shift(value, found.interval, found.p_value if is_testable else None)


def mean_of(parts: Sequence[Sampled], *, needs_all: bool = False) -> Sampled:
    """The unweighted mean of those that have a value, or nothing if it ``needs_all``."""
    values = [part.rate.value for part in parts if part.rate.value is not None]
    count, of = sum(part.rate.count for part in parts), sum(part.rate.of for part in parts)
    skipped = len(parts) - len(values)
    if not values or (needs_all and skipped):
        return Sampled(Rate(None, count, of, skipped=skipped), 0, np.full(RESAMPLES, np.nan))
    kept = [part for part in parts if part.rate.value is not None]
    replicates = np.mean([part.replicates for part in kept], axis=0)
    rate = Rate(float(np.mean(values)), count, of, _interval(replicates), skipped)
    return Sampled(rate, max(part.clips for part in kept), replicates)


class Resampler:
    def __init__(self, source_ids: Iterable[str], *, seed: int) -> None:
        self._places = {name: place for place, name in enumerate(sorted(set(source_ids)))}
        size = len(self._places)
        self._picks = np.zeros((RESAMPLES, size), np.uint8)
        for row, drawn in enumerate(draws(size, resamples=RESAMPLES, seed=seed) if size else ()):
            self._picks[row] = np.bincount(drawn, minlength=size)

    def rates(self, sources: Sequence[str], counts: Mapping[Name, Counts]) -> dict[Name, Sampled]:
        """Each pair of ``counts`` is a numerator and a denominator for each of ``sources``."""
        places = np.fromiter(map(self._places.__getitem__, sources), np.intp, len(sources))
        parts = [np.broadcast_to(part, places.shape) for pair in counts.values() for part in pair]
        totals = np.array([np.bincount(places, part, len(self._places)) for part in parts], float)
        blocks = np.split(self._picks, RESAMPLES // _RESAMPLES_AT_ONCE)
        drawn = np.hstack([totals @ block.T.astype(float) for block in blocks])
        found = {}
        for index, name in enumerate(counts):
            above, below = 2 * index, 2 * index + 1
            count, of = _tidy(totals[above].sum()), _tidy(totals[below].sum())
            replicates = drawn[above] / np.where(drawn[below] > 0, drawn[below], np.nan)
            rate = Rate(count / of if of else None, count, of, _interval(replicates))
            found[name] = Sampled(rate, int(np.count_nonzero(totals[below])), replicates)
        return found


def mean_of_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def rates_of(sampled: Mapping[Name, Sampled]) -> dict[Name, Rate]:
    return {name: each.rate for name, each in sampled.items()}


def correct(places: Sequence[tuple[dict[Any, Any], Any]]) -> None:
    """Fill in ``p_holm`` for one family of tests, each given as a dictionary and its key there."""
    corrected = holm([tests[key].p_value for tests, key in places])
    for (tests, key), p_holm in zip(places, corrected, strict=True):
        tests[key] = replace(tests[key], p_holm=p_holm)


def _interval(replicates: Floats) -> Interval | None:
    return None if np.isnan(replicates).all() else Interval.of(replicates)


def _tidy(total: float) -> float:
    return int(total) if float(total).is_integer() else float(total)
