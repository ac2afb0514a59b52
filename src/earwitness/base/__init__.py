"""Errors, optional extras, safe files and tolerant tables."""
