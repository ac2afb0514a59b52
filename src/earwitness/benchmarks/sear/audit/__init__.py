"""How well a benchmark can be answered without hearing anything."""

from earwitness.benchmarks.sear.audit.auditor import Audit, audit

__all__ = ["Audit", "audit"]
