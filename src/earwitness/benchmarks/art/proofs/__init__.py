"""Evidence that a set tests what it claims to."""

from earwitness.benchmarks.art.proofs.audit import Audit, audit
from earwitness.benchmarks.art.proofs.hearing import hear_questions

__all__ = ["Audit", "audit", "hear_questions"]
