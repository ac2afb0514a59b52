"""Detectors: a recording goes in, and a ``spoof_score`` comes out. This loads no torch."""

from earwitness.detectors.protocol import (
    Contribution,
    Detection,
    Detector,
    Differentiable,
    ErrorRates,
    Rate,
    Segment,
    Verdict,
)
from earwitness.detectors.registry import DetectorSpec, load_detector

__all__ = [
    "Contribution",
    "Detection",
    "Detector",
    "DetectorSpec",
    "Differentiable",
    "ErrorRates",
    "Rate",
    "Segment",
    "Verdict",
    "load_detector",
]
