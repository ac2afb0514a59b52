"""One recording's verdict, with its evidence."""

from earwitness.analysis.verdict import Analysis, analyze

__all__ = ["Analysis", "analyze"]
