"""Check that a benchmark is whole, consistent, true to its measurements, and leaks nothing."""

from earwitness.benchmarks.sear.validation.validator import Validation, validate

__all__ = ["Validation", "validate"]
