"""From labelled corpora to a benchmark."""

from earwitness.benchmarks.sear.building.builder import build

__all__ = ["build"]
