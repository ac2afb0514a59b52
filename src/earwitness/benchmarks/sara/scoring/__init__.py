"""The measures of SARA runs, from their logs alone."""

from earwitness.benchmarks.sara.scoring.comparison import SaraComparison, compare
from earwitness.benchmarks.sara.scoring.scores import SaraScores, score

__all__ = ["SaraComparison", "SaraScores", "compare", "score"]
