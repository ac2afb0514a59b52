"""Traces that were made elsewhere, as a run."""

from earwitness.benchmarks.sara.importing.importer import import_traces

__all__ = ["import_traces"]
