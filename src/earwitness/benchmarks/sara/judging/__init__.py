"""Judges, which say what label a remark on one aspect points to. Importing loads no torch."""

from earwitness.benchmarks.sara.judging.judges import NLI, Judge, check_judges, open_judge
from earwitness.benchmarks.sara.judging.panel import agreement, judge_run, read_labelled

__all__ = ["NLI", "Judge", "agreement", "check_judges", "judge_run", "open_judge", "read_labelled"]
