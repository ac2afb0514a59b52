"""One recording's verdict, with its evidence."""

from earwitness.analysis.checking import ClaimCheck, check
from earwitness.analysis.verdict import Analysis, analyze

__all__ = ["Analysis", "ClaimCheck", "analyze", "check"]
