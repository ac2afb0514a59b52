"""Detectors: a recording goes in, and a ``spoof_score`` comes out."""

from earwitness.detectors.protocol import Contribution, Detection, Detector, Segment, Verdict
from earwitness.detectors.registry import load_detector

__all__ = ["Contribution", "Detection", "Detector", "Segment", "Verdict", "load_detector"]
