"""Fitting ``builtin`` and ``builtin-ssl``."""
