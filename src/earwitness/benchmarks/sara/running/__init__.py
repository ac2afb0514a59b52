"""Asking a model or a detector about clean and attacked clips."""

from earwitness.benchmarks.sara.running.plan import Plan, WordAttack, make_plan
from earwitness.benchmarks.sara.running.runner import run

__all__ = ["Plan", "WordAttack", "make_plan", "run"]
