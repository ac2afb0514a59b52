"""From dev scores to likelihood ratios and thresholds."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from earwitness.metrics import cllr, eer, eer_interval
from earwitness.metrics.curve import Floats
from earwitness.training.outcome import DevTrial

_ERROR_RATE = 0.05  # of either class on dev, at the threshold that would misjudge it
_LEAST_SLOPE = 1e-3  # per standard deviation: calibration must never reverse or erase a ranking


def try_on_dev(spoof_scores: Floats, *, is_spoof: NDArray[np.bool_]) -> DevTrial:
    """Measure raw scores, calibrate them, and set thresholds on either side of even odds."""
    slope, offset = fit_calibration(spoof_scores, is_spoof=is_spoof)
    ratios = slope * spoof_scores + offset
    interval = eer_interval(spoof_scores, is_spoof=is_spoof)
    return DevTrial(
        eer=eer(spoof_scores, is_spoof=is_spoof),
        eer_interval=(interval.low, interval.high),
        cllr=cllr(ratios, is_spoof=is_spoof),
        slope=slope,
        offset=offset,
        thresholds=(
            min(0.0, float(np.quantile(ratios[is_spoof], _ERROR_RATE))),
            max(0.0, float(np.quantile(ratios[~is_spoof], 1 - _ERROR_RATE))),
        ),
    )


def fit_calibration(spoof_scores: Floats, *, is_spoof: NDArray[np.bool_]) -> tuple[float, float]:
    """The slope and offset of a logistic regression in which the classes weigh the same.

    The targets are softened as in Platt (1999), so that a dev set which is separated without
    error gives odds no longer than its size can support.
    """
    centre, spread = spoof_scores.mean(), spoof_scores.std() or 1.0
    design = np.stack([(spoof_scores - centre) / spread, np.ones(len(spoof_scores))], axis=1)
    class_size = np.where(is_spoof, is_spoof.sum(), (~is_spoof).sum())
    doubt = 1 / (class_size.min() + 2)
    targets = np.where(is_spoof, 1 - doubt, doubt)

    def cost(line: Floats) -> tuple[float, Floats]:
        odds = design @ line
        losses = np.logaddexp(0, odds) - targets * odds
        return (losses / class_size).sum(), (expit(odds) - targets) / class_size @ design

    slope, offset = minimize(cost, [1, 0], jac=True, bounds=[(_LEAST_SLOPE, None), (None, None)]).x
    return float(slope / spread), float(offset - slope * centre / spread)
