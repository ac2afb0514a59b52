"""Answer a benchmark's questions: by a model, by the evidence agent, or by measurement alone."""

from earwitness.benchmarks.sear.running.method import Method, parse_tasks
from earwitness.benchmarks.sear.running.runner import rehearse, run
from earwitness.benchmarks.sear.running.setup import Selection, prepare

__all__ = ["Method", "Selection", "parse_tasks", "prepare", "rehearse", "run"]
