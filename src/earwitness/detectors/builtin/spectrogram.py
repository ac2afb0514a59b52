"""Cues in the short-time spectrum: its grain, its phase, and how it moves."""

from functools import cache

import numpy as np

from earwitness.audio import Samples
from earwitness.detectors.builtin.frames import (
    HOP,
    Array,
    Columns,
    by_band,
    hann,
    irfft,
    on_grid,
    overlap_add,
    power,
    rfft,
    windowed,
)

_SIZE, _STEP, _BINS = 512, 128, 244
_QUEFRENCY_EDGES = np.array([1, 4, 8, 13, 19, 26, 34, 44, 60, 90, 130, 180, 240])


def spectrogram_cues(samples: Samples) -> tuple[Columns, Samples]:
    """The cues, and the sound again with every cell of its spectrogram at one level."""
    spectra = rfft(windowed(samples, _SIZE, _STEP))
    cells = power(spectra) + np.float32(1e-14)
    phasors, cells = spectra * (1 / np.sqrt(cells)), cells[:, :_BINS]
    levels, band_levels = np.log(cells), np.log(by_band(cells, _SIZE))
    found = {
        "fine_structure": [*_roughness(levels), by_band(levels, _SIZE) - band_levels],
        "phase_coherence": _phase(phasors[:, :_BINS]),
        "dynamics": _changes_of_level(band_levels) + _changes_of_timbre(levels[::2]),
    }
    frames = len(samples) // HOP
    columns = {name: [on_grid(part, frames) for part in parts] for name, parts in found.items()}
    return columns, overlap_add(irfft(phasors) * hann(_SIZE), _STEP)


def _roughness(levels: Array) -> list[Array]:
    in_time, in_frequency = np.diff(levels, axis=0), np.diff(levels, axis=1)
    differences = (
        in_time,
        in_frequency,
        np.diff(in_frequency, axis=0),
        levels[3:] - levels[:-3],
        levels[:, 3:] - levels[:, :-3],
    )
    return [by_band(np.abs(difference), _SIZE) for difference in differences]


def _phase(phasors: Array) -> list[Array]:
    """Cosines and sines of the first and second differences, so that nothing is unwrapped."""
    conjugate = phasors.conj()
    advance, delay = phasors[1:] * conjugate[:-1], phasors[:, 1:] * conjugate[:, :-1]
    expected = np.resize(np.array([1, -1j, -1, 1j], np.complex64), _BINS)
    bend, twist = delay[:, 1:] * delay[:, :-1].conj(), delay[1:] * delay[:-1].conj()
    parts = (
        (advance * expected).real,
        (advance[1:] * advance[:-1].conj()).real,
        *(part for pair in (delay, bend, twist) for part in (pair.real, pair.imag)),
    )
    return [by_band(part, _SIZE) for part in parts]


def _changes_of_level(levels: Array) -> list[Array]:
    found = [_size(np.diff(levels, 2, axis=0))]
    for lag in (1, 4, 8):
        change = levels[lag:] - levels[:-lag]
        found += [_size(change), _size(change - change.mean(axis=1, keepdims=True))]
        if lag > 1:
            found.append(np.tanh(change))  # sound starts faster than it dies away
    return found


def _changes_of_timbre(levels: Array) -> list[Array]:
    cepstra = levels[:, : _QUEFRENCY_EDGES[-1]] @ _cosines()
    return [
        np.log(np.add.reduceat(part**2, _QUEFRENCY_EDGES[:-1], axis=1) + 1e-4)
        for part in (cepstra - cepstra.mean(axis=0), np.diff(cepstra, axis=0))
    ]


def _size(change: Array) -> Array:
    sizes: Array = np.log(np.abs(change) + 0.1)
    return sizes


@cache
def _cosines() -> Array:
    steps = np.arange(size := _QUEFRENCY_EDGES[-1])
    basis: Array = np.cos(np.pi * np.outer(steps + 0.5, steps) / size) * np.sqrt(2 / size)
    return basis.astype(np.float32)
