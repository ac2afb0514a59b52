"""The features of a corpus, measured in parallel and cached by content."""

from earwitness.measurements.batch import measure_clips
from earwitness.measurements.export import check_table_name, write_table
from earwitness.measurements.table import FeatureTable

__all__ = ["FeatureTable", "check_table_name", "measure_clips", "write_table"]
