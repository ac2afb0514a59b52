"""Four cues that people can picture, and the bandwidth of the channel. None depends on gain."""

import math

import numpy as np
from numpy.typing import NDArray

from earwitness.features.kernels.moments import moments
from earwitness.features.kernels.spectral import BIN_HZ, SpectralFrames
from earwitness.features.native.jit import Floats

_FLOOR = 1e-10  # 100 dB under the mean frame
_ACTIVE = 1e-4  # within 40 dB of the loudest frame
_EDGE = 1e-6  # 60 dB under the strongest band
_FEWEST_FRAMES = 6


def physics_cues(
    frames: SpectralFrames, long_term_power: Floats, is_voiced: NDArray[np.bool_]
) -> dict[str, float | None]:
    """The cues that are defined for this recording. Digital silence has none."""
    mean_power = frames.power.sum() / len(frames.power)
    if mean_power == 0:
        return {}
    high_db = 10 * np.log10(frames.high_band_power / mean_power + _FLOOR)
    formant_db = 10 * np.log10(frames.formant_band_power / mean_power + _FLOOR)
    _, (high_std,) = moments(high_db[frames.power >= _ACTIVE * frames.power.max()])
    energy = long_term_power.cumsum()
    return {
        "high_band_variance": high_std**2,
        "band_correlation": _correlation(formant_db[is_voiced], high_db[is_voiced]),
        "energy_rolloff_95": int(energy.searchsorted(0.95 * energy[-1])) * BIN_HZ,
        "high_band_floor": float(np.sort(high_db)[len(high_db) // 10]),
    }


def upper_edge_hz(long_term_power: Floats) -> float:
    """The top of the highest 125 Hz band that is within 60 dB of the strongest one."""
    bands = long_term_power[1:].reshape(-1, 8).sum(axis=1)
    (audible,) = (bands > _EDGE * bands.max()).nonzero()
    return 8 * BIN_HZ * (int(audible[-1]) + 1) if audible.size else 0.0


def _correlation(first: Floats, second: Floats) -> float | None:
    if len(first) < _FEWEST_FRAMES:
        return None
    first, second = first - first.sum() / len(first), second - second.sum() / len(second)
    scale = math.sqrt((first * first).sum() * (second * second).sum())
    return float((first * second).sum()) / scale if scale > 1e-6 else None
