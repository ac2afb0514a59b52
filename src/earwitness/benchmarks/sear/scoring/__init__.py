"""Figures from a run's log. Only grading calls a model, and its replies are logged too."""

from earwitness.benchmarks.sear.scoring.comparison import SearComparison, compare
from earwitness.benchmarks.sear.scoring.grading import grade_by_bertscore, grade_by_judge
from earwitness.benchmarks.sear.scoring.scores import SearScores, score

__all__ = [
    "SearComparison",
    "SearScores",
    "compare",
    "grade_by_bertscore",
    "grade_by_judge",
    "score",
]
