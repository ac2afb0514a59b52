"""Tell attacked clips from clean ones by the trace alone: no audio, and no true label."""

from earwitness.benchmarks.sara.detector.applying import TraceAlarms, apply_detector
from earwitness.benchmarks.sara.detector.model import TraceDetector
from earwitness.benchmarks.sara.detector.study import TraceStudy, study_detector

__all__ = ["TraceAlarms", "TraceDetector", "TraceStudy", "apply_detector", "study_detector"]
