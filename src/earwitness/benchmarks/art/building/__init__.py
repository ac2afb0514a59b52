"""Building a fresh, balanced set."""

from earwitness.benchmarks.art.building.builder import QUESTION_VOICE, build, plan_set

__all__ = ["QUESTION_VOICE", "build", "plan_set"]
