"""Getting answers: from a model, or from a file of predictions."""

from earwitness.benchmarks.art.running.judging import judge_run
from earwitness.benchmarks.art.running.predictions import export_predictions, import_predictions
from earwitness.benchmarks.art.running.runner import Examination

__all__ = ["Examination", "export_predictions", "import_predictions", "judge_run"]
