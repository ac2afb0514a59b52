"""Adversarial attacks on detectors."""
