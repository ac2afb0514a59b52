"""How well scores rank spoofs above bona fide speech."""

import numpy as np
from numpy.typing import ArrayLike

from earwitness.metrics.curve import Curve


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
    return Curve.of(spoof_scores, is_spoof).eer(official=official)


def eer_threshold(spoof_scores: ArrayLike, *, is_spoof: ArrayLike, official: bool = False) -> float:
    """The threshold at which the two error rates are closest; a score that reaches it is spoof.

    It is one of the scores, or just above them all. With ``official`` it is the ASVspoof scorer's
    threshold, negated.

    >>> eer_threshold([0.1, 0.2, 0.7, 0.9], is_spoof=[False, False, True, True])
    0.7
    """
    return Curve.of(spoof_scores, is_spoof).eer_threshold(official=official)


def auc(spoof_scores: ArrayLike, *, is_spoof: ArrayLike) -> float:
    """Area under the ROC curve: the chance that a spoof outscores a bona fide trial, ties as half.

    >>> auc([0.1, 0.5, 0.5, 0.9], is_spoof=[False, False, True, True])
    0.875
    """
    curve = Curve.of(spoof_scores, is_spoof)
    return float(np.trapezoid(curve.spoof / curve.spoof[-1], curve.bonafide) / curve.bonafide[-1])
