"""Traces for a corpus that has only labels: generate, filter, train, and again."""

from earwitness.benchmarks.sara.teaching.loop import Plan, Synthesis, synthesize

__all__ = ["Plan", "Synthesis", "synthesize"]
