"""The source and the filter: a quick pitch track, and linear prediction."""

from functools import cache

import numpy as np

from earwitness.audio import SAMPLE_RATE, Samples
from earwitness.detectors.builtin.frames import (
    HOP,
    Array,
    by_band,
    hann,
    irfft,
    overlap_add,
    power,
    rfft,
    windowed,
)

_PITCH_WINDOW, _SIZE = 768, 1024
_LAGS = np.arange(32, 266)  # 500 down to 60 Hz
_OCTAVES = np.log2(_LAGS, dtype=np.float32)
_COMPRESSION = 1.2  # under 2, so that one strong formant does not pass for the pitch
_ORDER, _LPC_WINDOW, _LPC_SIZE = 20, 512, 576


def track_pitch(samples: Samples) -> tuple[Array, Array]:
    """Hertz and periodicity, from 0 to 1, for every frame, by autocorrelation under 2 kHz.

    pYIN would cost as much as all the cues together, and its bins are too coarse to follow a cycle.
    """
    emphasis, of_window = _pitch_tables()
    spectra = rfft(windowed(samples, _PITCH_WINDOW, HOP, padded_to=_SIZE))[:, : len(emphasis)]
    weighted = np.zeros((len(spectra), _SIZE // 2 + 1), np.complex64)
    weighted[:, : len(emphasis)] = np.abs(spectra) ** _COMPRESSION * emphasis
    lagged = irfft(weighted)[:, : len(of_window)]
    lagged = lagged / lagged[:, :1] / of_window
    before, at, after = (lagged[:, _LAGS[0] + step : _LAGS[-1] + step + 1] for step in (-1, 0, 1))
    merit = np.where((at >= before) & (at >= after), at - 0.06 * _OCTAVES, -2)
    frames, best = np.arange(len(at)), merit.argmax(axis=1)
    if len(clear := best[at[frames, best] > 0.6]) > 3:
        distance = np.abs(_OCTAVES - np.median(_OCTAVES[clear]))
        best = (merit - 0.25 * np.maximum(distance - 0.45, 0)).argmax(axis=1)
    before, at, after = before[frames, best], at[frames, best], after[frames, best]
    offset = 0.5 * (before - after) / np.minimum(before - 2 * at + after, -1e-6)
    return SAMPLE_RATE / (_LAGS[best] + offset.clip(-0.5, 0.5)), at.clip(0, 1)


@cache
def _pitch_tables() -> tuple[Array, Array]:
    hertz = np.arange(_SIZE // 8 + 1) * SAMPLE_RATE / _SIZE
    emphasis = np.interp(hertz, [40, 80, 800, 2000], [0, 1, 1, 0])
    lagged = irfft(np.abs(rfft(hann(_PITCH_WINDOW), _SIZE)) ** _COMPRESSION)[: _LAGS[-1] + 2]
    return emphasis.astype(np.float32), np.maximum(lagged / lagged[0], 0.45)


def inverse_filter(samples: Samples) -> tuple[Samples, Array]:
    """The prediction error, at an even level throughout, and how sharp the formants are by band."""
    spectra = rfft(windowed(samples, _LPC_WINDOW, HOP, padded_to=_LPC_SIZE))
    lags = irfft(power(spectra).astype(np.complex64))[:, : _ORDER + 1].T.astype(float)
    lags *= np.exp(-0.5 * (2 * np.pi * 40 * np.arange(_ORDER + 1) / SAMPLE_RATE) ** 2)[:, None]
    lags[0] *= 1 + 2e-6
    taps = np.zeros((len(spectra), _LPC_SIZE), np.float32)
    taps[:, : _ORDER + 1] = _whitening_taps(lags).T
    responses = rfft(taps)
    residual = overlap_add(irfft(spectra * responses)[:, :_LPC_WINDOW], HOP)
    bends = np.diff(np.log(power(responses[:, ::2]) + 1e-20), 2, axis=1)
    return residual / residual.std(), np.log(by_band(np.abs(bends), _LPC_SIZE // 2) + 1e-3)


def _whitening_taps(lags: Array) -> Array:
    """Levinson's recursion on all frames at once, scaled so that each leaves the same power."""
    taps, error = np.zeros_like(lags), lags[0].copy()
    taps[0] = 1
    for order in range(1, len(lags)):
        reflection = (-(taps[:order] * lags[order:0:-1]).sum(axis=0) / error).clip(-0.9999, 0.9999)
        taps[: order + 1] += reflection * taps[order::-1]
        error *= 1 - reflection**2
    scaled: Array = taps / np.sqrt(error)
    return scaled
