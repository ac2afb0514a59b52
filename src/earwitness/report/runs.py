"""The tables of any result."""

from pkgutil import resolve_name

from earwitness.report.table import Table
from earwitness.results.runs import Result

# By name, so that showing one benchmark does not import the others.
_TABLES = {
    "Scorecard": "detection:detection_tables",
    "DetectorComparison": "detectors:comparison_tables",
    "StressResult": "stress:stress_tables",
    "SearScores": "sear_runs:sear_tables",
    "SearComparison": "sear_runs:sear_comparison_tables",
    "SaraScores": "sara:sara_tables",
    "SaraComparison": "sara_comparison:sara_comparison_tables",
    "TraceStudy": "sara_detector:study_tables",
    "TraceAlarms": "sara_detector:alarm_tables",
    "PerceptionScores": "perception:perception_tables",
    "ArtScores": "art:art_tables",
    "ArtComparison": "art:art_comparison_tables",
    "HoliScores": "holi:holi_tables",
    "HoliComparison": "holi:holi_comparison_tables",
}


def result_tables(result: Result) -> list[Table]:
    """What ``score`` or ``compare`` shows of a result."""
    tabulate = resolve_name(f"earwitness.report.{_TABLES[type(result).__name__]}")
    tables: list[Table] = tabulate(result)
    return tables
