"""Fitting detectors to labelled speech. Importing this loads no torch."""

from earwitness.training.fit import train_detector
from earwitness.training.outcome import Outcome
from earwitness.training.settings import Settings

__all__ = ["Outcome", "Settings", "train_detector"]
