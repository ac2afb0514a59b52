"""The figures of ART runs, from their logs alone."""

from earwitness.benchmarks.art.scoring.comparison import ArtComparison, compare
from earwitness.benchmarks.art.scoring.scores import ArtScores, score

__all__ = ["ArtComparison", "ArtScores", "compare", "score"]
