"""Everything that is read from the 1024-point spectrum, in one pass."""

import math
from typing import Any, NamedTuple

import numpy as np

from earwitness.audio import SAMPLE_RATE
from earwitness.features.kernels.fft import Plan, plan, power_spectrum
from earwitness.features.kernels.framing import HOP, LONG_FRAME, Span
from earwitness.features.kernels.jit import Floats, Singles, kernel
from earwitness.features.kernels.lanes import (
    LANES,
    empty_lanes,
    exp,
    load,
    log,
    maximum,
    splat,
    sqrt,
    store,
)

N_FFT = 1024
N_BINS = N_FFT // 2 + 1
BIN_HZ = SAMPLE_RATE / N_FFT

_BIN_2_KHZ = math.ceil(2000 / BIN_HZ)
_FORMANT_START, _FORMANT_STOP = math.ceil(300 / BIN_HZ), math.ceil(3400 / BIN_HZ)
_HIGH_START = math.ceil(4000 / BIN_HZ)
_POWER_FLOOR = 1e-10
_FLOAT32_TINY = float(np.finfo(np.float32).tiny)


class SpectralFrames(NamedTuple):
    """One value per frame in each field."""

    magnitude: Floats
    magnitude_from_2_khz: Floats
    centroid_hz: Floats
    bandwidth_hz: Floats
    rolloff_hz: Floats
    flatness: Floats
    power: Floats
    formant_band_power: Floats
    high_band_power: Floats


_N_FIELDS = len(SpectralFrames._fields)


def describe_spectra(span: Span, total_frames: int) -> tuple[Floats, Floats]:
    """A row of the fields of `SpectralFrames` per frame, and each bin's long-term power.

    That sum leaves out the frames at the recording's ends, where the cut spreads over all bins.
    """
    rows, long_term = empty_lanes(span.steps, _N_FIELDS), np.zeros((N_BINS, LANES))
    frame = span.first + np.arange(span.steps)[:, None] + span.steps * np.arange(LANES)
    is_whole = (frame >= 2) & (frame < min(span.first + span.n_frames, total_frames - 2))
    scratch = empty_lanes(N_FFT), empty_lanes(N_FFT + 2), empty_lanes(N_BINS, dtype=np.float32)
    _describe(span.strands, is_whole.astype(np.float64), plan(N_FFT), *scratch, rows, long_term)
    return span.in_order(rows), long_term.sum(axis=1)


@kernel
def _describe(
    strands: Floats,
    is_whole: Floats,
    tables: Plan,
    power: Floats,
    magnitude: Floats,
    running: Singles,
    rows: Floats,
    long_term: Floats,
) -> None:
    for step in range(len(rows)):
        power_spectrum(strands, step * HOP + (LONG_FRAME - N_FFT) // 2, tables, power, magnitude)
        counts = load(is_whole, step)
        total = moment = spread = splat(0.0)
        for k in range(N_BINS):
            size = sqrt(load(power, k))
            store(magnitude, k, size)
            store(running, k, size)
            store(long_term, k, load(long_term, k) + load(power, k) * counts)
            total += size
            moment += size * k
        # librosa leaves a silent frame unnormalised, which gives it a centroid of 0.
        scale = 1 / (total + (total < _FLOAT32_TINY))
        centre = moment * scale
        for k in range(N_BINS):
            spread += load(magnitude, k) * ((centre - k) * (centre - k))

        at = step * _N_FIELDS
        store(rows, at, total)
        store(rows, at + 1, _band(magnitude, _BIN_2_KHZ, N_BINS))
        store(rows, at + 2, centre * BIN_HZ)
        store(rows, at + 3, sqrt(spread * scale) * BIN_HZ)
        store(rows, at + 4, _rolloff_bin(running) * BIN_HZ)
        store(rows, at + 5, _flatness(power))
        store(rows, at + 6, _band(power, 0, N_BINS))
        store(rows, at + 7, _band(power, _FORMANT_START, _FORMANT_STOP))
        store(rows, at + 8, _band(power, _HIGH_START, N_BINS))


@kernel
def _band(bins: Floats, start: int, stop: int) -> Any:
    total = splat(0.0)
    for k in range(start, stop):
        total += load(bins, k)
    return total


@kernel
def _rolloff_bin(magnitude: Singles) -> Any:
    """The running sum is in float32 and in order, so that it crosses 85% where librosa's does."""
    total = below = splat(np.float32(0))
    for k in range(N_BINS):
        total += load(magnitude, k)
        store(magnitude, k, total)
    threshold = total * 0.85
    for k in range(N_BINS):
        below += load(magnitude, k) < threshold
    return below


@kernel
def _flatness(power: Floats) -> Any:
    """Eight bins multiply without overflow, and so do eight eighth roots: one log serves 64."""
    total = maximum(load(power, N_BINS - 1), _POWER_FLOOR)
    log_total = log(total)
    for block in range(0, N_BINS - 1, 64):
        roots = splat(1.0)
        for group in range(block, block + 64, 8):
            product, subtotal = splat(1.0), splat(0.0)
            for k in range(group, group + 8):
                floored = maximum(load(power, k), _POWER_FLOOR)
                product *= floored
                subtotal += floored
            roots *= sqrt(sqrt(sqrt(product)))
            total += subtotal
        log_total += log(roots) * 8
    return exp(log_total / N_BINS) * N_BINS / total
