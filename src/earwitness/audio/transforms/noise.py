"""Additive noise. Power is the mean square over the whole clip, and the sum is not clipped."""

import numpy as np

from earwitness.audio.recording import Samples
from earwitness.audio.transforms.level import mean_power
from earwitness.audio.transforms.timing import fit_length
from earwitness.base.errors import AudioError


def add_noise(samples: Samples, *, noise: Samples, snr_db: float) -> Samples:
    """Add a recording, repeated or cut to the clip's length, at a signal-to-noise ratio."""
    fitted = fit_length(noise, len(samples))
    if (noise_power := mean_power(fitted)) == 0:
        raise AudioError("the noise is silent for the length of the clip")
    scale = np.sqrt(mean_power(samples) / (noise_power * 10 ** (snr_db / 10)))
    return samples + np.float32(scale) * fitted


def add_white_noise(samples: Samples, *, snr_db: float, rng: np.random.Generator) -> Samples:
    """Add Gaussian noise at a signal-to-noise ratio."""
    return add_noise(samples, noise=rng.standard_normal(len(samples), np.float32), snr_db=snr_db)
