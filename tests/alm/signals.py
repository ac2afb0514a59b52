"""Recordings for the tests of models."""

import numpy as np

from earwitness.alm import Audio


def hum(duration_s, pitch_hz=220):
    """A tone in a little noise. Two with the same pitch start with the same samples."""
    time_s = np.arange(round(duration_s * 16_000)) / 16_000
    noise = np.random.default_rng(pitch_hz).normal(0, 0.02, len(time_s))
    return Audio((0.3 * np.sin(2 * np.pi * pitch_hz * time_s) + noise).astype(np.float32))


def joined(*recordings):
    return Audio(np.concatenate([audio.samples for audio in recordings]))
