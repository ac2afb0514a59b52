"""The tables of any result."""

from collections.abc import Callable
from typing import Any

from earwitness.benchmarks.sear.scoring import SearComparison, SearScores
from earwitness.report.detection import detection_tables
from earwitness.report.detectors import comparison_tables
from earwitness.report.sear_runs import sear_comparison_tables, sear_tables
from earwitness.report.stress import stress_tables
from earwitness.report.table import Table
from earwitness.results import Scorecard
from earwitness.results.detectors import DetectorComparison
from earwitness.results.runs import Result
from earwitness.results.stress import StressResult

_TABLES: dict[type, Callable[[Any], list[Table]]] = {
    Scorecard: detection_tables,
    DetectorComparison: comparison_tables,
    SearComparison: sear_comparison_tables,
    SearScores: sear_tables,
    StressResult: stress_tables,
}


def result_tables(result: Result) -> list[Table]:
    """What ``score`` or ``compare`` shows of a result."""
    return _TABLES[type(result)](result)
