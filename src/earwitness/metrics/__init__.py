"""Metrics as pure functions. Scores are higher for spoofed speech, and rates are fractions."""

from earwitness.metrics.bootstrap import (
    Difference,
    Interval,
    bootstrap_interval,
    mean_difference,
    mean_interval,
    paired_difference,
    ratio_interval,
)
from earwitness.metrics.classification import (
    accuracy,
    macro_f1,
    true_negative_rate,
    true_positive_rate,
)
from earwitness.metrics.detection import auc, eer, eer_threshold
from earwitness.metrics.divergence import jensen_shannon

__all__ = [
    "Difference",
    "Interval",
    "accuracy",
    "auc",
    "bootstrap_interval",
    "eer",
    "eer_threshold",
    "jensen_shannon",
    "macro_f1",
    "mean_difference",
    "mean_interval",
    "paired_difference",
    "ratio_interval",
    "true_negative_rate",
    "true_positive_rate",
]
