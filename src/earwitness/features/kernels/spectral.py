"""Everything that is read from the 1024-point spectrum."""

from typing import NamedTuple

import numpy as np

from earwitness.audio import SAMPLE_RATE
from earwitness.features.native.jit import Floats, kernel
from earwitness.features.native.lanes import (
    LANES,
    Vector,
    exp,
    load,
    log,
    maximum,
    narrow,
    skip,
    splat,
    sqrt,
    store,
    widen,
)

N_FFT = 1024
N_BINS = N_FFT // 2 + 1
BIN_HZ = SAMPLE_RATE / N_FFT

_HERTZ = np.arange(N_BINS) * BIN_HZ
# Per bin: its number, the square of that, and whether it is in each of three bands.
_WEIGHTS = np.column_stack(
    [
        np.arange(N_BINS),
        np.arange(N_BINS) ** 2.0,
        _HERTZ >= 2000,
        (_HERTZ >= 300) & (_HERTZ < 3400),
        _HERTZ >= 4000,
    ]
).ravel()
_POWER_FLOOR = 1e-10
_FLOAT32_TINY = float(np.finfo(np.float32).tiny)
_ROLLOFF = 0.85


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


N_FIELDS = len(SpectralFrames._fields)


@kernel
def describe_spectrum(
    early: Floats, late: Floats, counts: Vector, work: Floats, fields: Floats, long_term: Floats
) -> None:
    """Fill in `SpectralFrames` from the spectra of a frame's two halves.

    Its power, times ``counts``, is added to ``long_term``.
    """
    flatness, running = _power_and_flatness(early, late, work), skip(work, N_BINS * LANES)
    total = moment = square = upper = energy = formant = high = splat(0.0)
    # This sum is in float32 and in order, so that it crosses 85% where librosa's does.
    so_far = narrow(total)
    for k in range(N_BINS):
        power, weights = load(work, k), skip(_WEIGHTS, 5 * k)
        size = sqrt(power)
        so_far += narrow(size)
        store(running, k, so_far)
        store(long_term, k, load(long_term, k) + power * counts)
        total += size
        moment += size * weights[0]
        square += size * weights[1]
        upper += size * weights[2]
        energy += power
        formant += power * weights[3]
        high += power * weights[4]
    # librosa leaves a silent frame unnormalised, which gives it a centroid of 0.
    scale = 1 / (total + (total < _FLOAT32_TINY))
    centre = moment * scale
    spread = maximum(square - centre * (moment * 2 - centre * total), 0.0)
    threshold, below = widen(so_far * _ROLLOFF), splat(0.0)
    for k in range(0, N_BINS - 1, 2):  # the last bin holds the whole sum
        below += (load(running, k) < threshold) + (load(running, k + 1) < threshold)
    store(fields, 0, total)
    store(fields, 1, upper)
    store(fields, 2, centre * BIN_HZ)
    store(fields, 3, sqrt(spread * scale) * BIN_HZ)
    store(fields, 4, below * BIN_HZ)
    store(fields, 5, flatness)
    store(fields, 6, energy)
    store(fields, 7, formant)
    store(fields, 8, high)


@kernel
def _power_and_flatness(early: Floats, late: Floats, power: Floats) -> Vector:
    """A Hann window is three taps across bins, and a delay of half a frame flips the odd bins."""
    last = 2 * (N_BINS - 1)
    for half in (early, late):
        store(half, last + 2, load(half, last - 2))
        store(half, last + 3, -0.0 - load(half, last - 1))
    real, imaginary = load(early, 0) + load(late, 0), load(early, 1) + load(late, 1)
    last_r, last_i, sign = load(early, 2) - load(late, 2), load(late, 3) - load(early, 3), -1.0
    total = log_total = splat(0.0)
    product = roots = splat(1.0)
    for k in range(N_BINS):
        next_r = load(early, 2 * k + 2) + load(late, 2 * k + 2) * sign
        next_i = load(early, 2 * k + 3) + load(late, 2 * k + 3) * sign
        x, y = real * 2.0 - (last_r + next_r), imaginary * 2.0 - (last_i + next_i)
        last_r, last_i, real, imaginary, sign = real, imaginary, next_r, next_i, -sign
        windowed = (x * x + y * y) * 0.0625
        store(power, k, windowed)
        floored = maximum(windowed, _POWER_FLOOR)
        total += floored
        product *= floored
        # Eight bins multiply without overflow, and so do eight eighth roots: one log serves 64.
        if k & 7 == 0:
            roots, product = roots * sqrt(sqrt(sqrt(product))), splat(1.0)
            if k & 63 == 0:
                log_total, roots = log_total + log(roots) * 8, splat(1.0)
    return exp(log_total / N_BINS) * N_BINS / total
