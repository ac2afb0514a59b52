"""A figure that keeps its resamples, so that sums and differences have intervals too."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from earwitness.metrics import Interval
from earwitness.metrics.bootstrap import RESAMPLES, mean_replicates
from earwitness.metrics.curve import Curve, Floats
from earwitness.metrics.detection import EqualError


@dataclass(frozen=True, slots=True, eq=False)
class Estimate:
    """Combine only estimates that were taken on different clips."""

    value: float
    replicates: Floats = field(repr=False)

    @classmethod
    def of_mean(cls, values: ArrayLike, rng: np.random.Generator) -> "Estimate":
        array = np.asarray(values, np.float64)
        return cls(float(array.mean()), mean_replicates(array, None, RESAMPLES, rng))

    @classmethod
    def of_eer(cls, curve: Curve, rng: np.random.Generator) -> "Estimate":
        return cls(EqualError().value(curve), EqualError().replicates(curve, rng))

    @property
    def interval(self) -> Interval:
        return Interval.of(self.replicates)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.replicates - other.replicates)


def documented(**estimates: Estimate | None) -> dict[str, Any]:
    """The values by name, and their ``intervals``, as in every other result."""
    return {
        **{name: each and each.value for name, each in estimates.items()},
        "intervals": {name: each.interval for name, each in estimates.items() if each},
    }
