"""Cues in the harmonics, on a time axis that is stretched until the pitch is constant."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earwitness.audio import SAMPLE_RATE
from earwitness.detectors.builtin.frames import BAND_EDGES_HZ, HOP, Array, hann, irfft, power, rfft

_PER_CYCLE, _CYCLES = 128, 3
_HIGHEST_HZ, _UPSAMPLING = 5000, 2
_ORDERS = np.arange(1, 43, dtype=np.float32)
_LOW, _BANDS = 8, 7  # the harmonics that set the clock, and the bands that the rest fall in


def harmonic_cues(spectrum: Array, pitch_hz: Array, periodicity: Array) -> list[Array]:
    """``spectrum`` is the FFT of a whole residual."""
    centres = (np.arange(len(pitch_hz)) + 0.5) * HOP
    voiced = periodicity > 0.5
    pitch_hz = np.interp(centres, centres[voiced], pitch_hz[voiced]) if voiced.any() else pitch_hz
    spectra, times = _cycle_spectra(spectrum, centres, pitch_hz)
    at = np.searchsorted(times, centres).clip(2, len(times) - 3)

    energy = power(spectra) + np.float32(1e-9)
    bins = _CYCLES * _ORDERS.astype(int)
    phasors = spectra[:, bins] / np.sqrt(energy[:, bins])
    here, now = energy[at], phasors[at]
    peaks = np.log(here[:, bins])
    steps = now[:, 1:] * now[:, :-1].conj()
    bends = np.pad(steps[:, 1:] * steps[:, :-1].conj(), ((0, 0), (1, 1)), "edge")
    measures = np.stack(
        [
            peaks - np.log(here[:, bins - 1] + here[:, bins + 1]),
            np.pad(np.abs(np.diff(peaks, 2, axis=1)), ((0, 0), (1, 1)), "edge"),
            _locking(phasors[at + 1] * phasors[at - 1].conj()),
            _locking(phasors[at + 2] * phasors[at - 2].conj()),
            (phasors[at + 2] * phasors[at - 2] * (now * now).conj()).real,
            bends.real,
            bends.imag,
        ],
        axis=1,
    )
    band = np.searchsorted(BAND_EDGES_HZ, pitch_hz[:, None] * _ORDERS)
    inside = (band[:, :, None] == np.arange(1, _BANDS + 1)).astype(np.float32)
    means = measures @ inside / np.maximum(inside.sum(axis=1, keepdims=True), 1)
    return [means.reshape(len(at), -1)]


def _cycle_spectra(spectrum: Array, centres: Array, pitch_hz: Array) -> tuple[Array, Array]:
    """The spectrum of three cycles around each cycle, and the sample at which that lies."""
    length = 2 * (len(spectrum) - 1)
    fine = irfft(spectrum[: _HIGHEST_HZ * length // SAMPLE_RATE], length * _UPSAMPLING)
    knots = np.arange(0, length + 1, 32)
    phase = (
        np.append(0, np.cumsum(np.interp(knots[:-1] + 16, centres, pitch_hz))) * 32 / SAMPLE_RATE
    )
    wanted = np.arange(int(phase[-1]) * _PER_CYCLE) / _PER_CYCLE
    places = np.interp(wanted, phase, knots * _UPSAMPLING)
    whole = np.minimum(places.astype(np.intp), len(fine) - 2)
    left = fine[whole]
    even = left + (fine[whole + 1] - left) * (places - whole).astype(np.float32)
    size = _CYCLES * _PER_CYCLE
    spectra = rfft(sliding_window_view(even, size)[::_PER_CYCLE] * hann(size))
    times = np.interp(np.arange(len(spectra)) + _CYCLES / 2, phase, knots)
    return spectra[:, : _CYCLES * len(_ORDERS) + 2], times


def _locking(turns: Array) -> Array:
    """How nearly each harmonic turned by its own multiple of the low ones' common turn."""
    low, orders = turns[:, :_LOW], _ORDERS[:_LOW]
    turn = np.angle((low[:, 1:] * low[:, :-1].conj()).sum(axis=1, keepdims=True))
    turn += ((low * np.exp(-1j * turn * orders)).imag @ orders / (orders @ orders))[:, None]
    agreement: Array = turns.real * np.cos(turn * _ORDERS) + turns.imag * np.sin(turn * _ORDERS)
    return agreement
