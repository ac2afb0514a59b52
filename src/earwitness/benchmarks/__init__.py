"""Benchmarks of audio language models: their files, builders, protocols and scorers."""
