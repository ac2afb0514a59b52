"""Cues in the glottal pulses of the residual: their shape, and their timing across bands."""

import numpy as np

from earwitness.audio import SAMPLE_RATE
from earwitness.detectors.builtin.frames import (
    HOP,
    Array,
    Columns,
    hann,
    local_mean,
    on_grid,
    power,
)

_CENTRES_HZ = (500, 1200, 2000, 2900, 3800, 4800, 5800, 6800)
_BAND_HZ, _DECIMATION = 1500, 8
_LOW_PASSES = ((1000, 8), (2000, 4), (3600, 2))  # hertz, and the decimation that each allows


def pulse_cues(spectrum: Array) -> Columns:
    """``spectrum`` is the FFT of a whole residual."""
    frames = 2 * (len(spectrum) - 1) // HOP
    energy = power(_sub_bands(spectrum)) + np.float32(1e-9)
    envelope = np.sqrt(energy)
    mean_energy, mean_envelope = local_mean(energy, frames), local_mean(envelope, frames)
    ripple = envelope / np.repeat(mean_envelope, HOP // _DECIMATION, axis=1) - 1
    depth = np.sqrt(local_mean(ripple**2, frames)) + np.float32(1e-3)

    shape = [
        np.log(local_mean(energy**2, frames) / mean_energy**2),
        mean_envelope / np.sqrt(mean_energy),
        local_mean(np.log(energy), frames) - np.log(mean_energy),
    ]
    for lag in (1, 3):
        step = ripple - np.roll(ripple, lag, axis=1)
        squares = step * step
        spread = local_mean(squares, frames) + np.float32(1e-4)
        shape += [local_mean(squares * step, frames) / spread**1.5, np.log(spread / depth**2)]

    slope = np.roll(ripple, 1, axis=1) - np.roll(ripple, -1, axis=1)
    pairs = ((np.s_[1:], np.s_[:-1]), (np.s_[2:], np.s_[:-2]), (np.s_[3:], np.s_[:1]))
    timing = [
        local_mean(ripple[upper] * other[lower], frames) / (depth[upper] * depth[lower])
        for upper, lower in pairs
        for other in (ripple, slope)  # whether two bands move together, and which of them leads
    ]
    return {
        "excitation": [part.T for part in shape] + _lopsidedness(spectrum, frames),
        "band_comodulation": [part.T for part in timing],
    }


def _sub_bands(spectrum: Array) -> Array:
    """The analytic signal of each band, as (bands, samples)."""
    length = 2 * (len(spectrum) - 1)
    taper = np.sqrt(hann(length * _BAND_HZ // SAMPLE_RATE))
    padded = np.pad(spectrum, (len(taper), 0))
    bands = np.zeros((len(_CENTRES_HZ), length // _DECIMATION), np.complex64)
    for band, centre in zip(bands, _CENTRES_HZ, strict=True):
        start = centre * length // SAMPLE_RATE + len(taper) // 2
        band[: len(taper)] = padded[start : start + len(taper)] * taper
    return np.fft.ifft(bands, norm="ortho")


def _lopsidedness(spectrum: Array, frames: int) -> list[Array]:
    """The complex skewness: its size, its angle whatever the polarity, and how steady that is."""
    length, skews, peakedness = 2 * (len(spectrum) - 1), [], []
    for hertz, decimation in _LOW_PASSES:
        low = spectrum[: hertz * length // SAMPLE_RATE]
        analytic = np.fft.ifft(low, length // decimation, norm="ortho")
        energy = power(analytic) + np.float32(1e-9)
        mean = local_mean(energy, frames)
        skews.append(local_mean(analytic * energy, frames) / mean**1.5)
        peakedness.append(np.log(local_mean(energy**2, frames) / mean**2))
    skew = np.transpose(skews)
    angle, overall = skew / (np.abs(skew) + 1e-6), skew.sum(axis=0)
    return [
        np.transpose(peakedness),
        np.abs(skew),
        (angle**2).real,
        (angle**2).imag,
        on_grid((angle[4:] * angle[:-4].conj()).real, frames),
        (angle * overall.conj() / (np.abs(overall) + 1e-6)).real,
    ]
