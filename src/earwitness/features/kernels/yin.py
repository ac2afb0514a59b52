"""YIN's normalised difference function (de Cheveigné and Kawahara, 2002), as librosa 0.11 has it.

The longest lag is shorter than a block, so a frame's autocorrelation is the sum of each block's
own and of the correlations between neighbours.
"""

import numpy as np

from earwitness.features.kernels import fft
from earwitness.features.kernels.spectral import N_BINS, N_FFT
from earwitness.features.native.jit import Floats, Singles, kernel
from earwitness.features.native.lanes import load, load_four, store

SHORTEST_PERIOD, LONGEST_PERIOD = 40, 320  # 400 Hz and 50 Hz
N_PERIODS = LONGEST_PERIOD - SHORTEST_PERIOD + 1

_TINY = float(np.finfo(np.float64).tiny)


@kernel
def autocorrelate(a: Floats, b: Floats, c: Floats, d: Floats, work: Floats, lags: Floats) -> None:
    """From the spectra of a frame's four blocks, to what `normalise` reads.

    The forward transform serves as its own inverse here, as in Hartley's: each bin goes in as its
    real plus its imaginary part, and each lag comes out as such a sum, times the length.
    """
    sign = 1.0  # a block's delay flips the odd bins
    for k in range(N_BINS):
        ar, ai, br, bi = load(a, 2 * k), load(a, 2 * k + 1), load(b, 2 * k), load(b, 2 * k + 1)
        cr, ci, dr, di = load(c, 2 * k), load(c, 2 * k + 1), load(d, 2 * k), load(d, 2 * k + 1)
        own = ar * ar + ai * ai + br * br + bi * bi + (cr * cr + ci * ci + dr * dr + di * di)
        real = own + ((ar + cr) * br + (ai + ci) * bi + cr * dr + ci * di) * sign
        imaginary = ((ar - cr) * bi + (ci - ai) * br + cr * di - ci * dr) * sign
        store(lags, k, real + imaginary)
        store(lags, N_FFT - k, real - imaginary)
        sign = -sign
    for n in range(fft.BLOCK):
        first, second = load(lags, n), load(lags, n + fft.BLOCK)
        third, fourth = load(lags, n + 2 * fft.BLOCK), load(lags, n + 3 * fft.BLOCK)
        fft.split_in_4(work, n, first, second, third, fourth)
    fft.finish(work, fft.SPLITS_1024, fft.FACTORS_1024, False, lags)


@kernel
def normalise(lags: Floats, frame: Singles, curve: Floats) -> None:
    """The function at each candidate period, with one mirrored vector before and one after."""
    # The energy of the samples before the lag is taken off, except at lag 1: librosa overwrites
    # that term with zero, and the published values have it so.
    energy, sample = load(lags, 0), load_four(frame, 0)
    head, total = sample * sample, (energy - (load(lags, 2) + load(lags, 3))) * (2 / N_FFT)
    for lag in range(2, LONGEST_PERIOD + 1):
        sample = load_four(frame, lag - 1)
        head += sample * sample
        correlation = load(lags, 2 * lag) + load(lags, 2 * lag + 1)
        difference = (energy - correlation) * (2 / N_FFT) - head
        total += difference
        store(curve, max(0, lag - SHORTEST_PERIOD + 1), difference * lag / (total + _TINY))
    store(curve, 0, load(curve, 2))
    store(curve, N_PERIODS + 1, load(curve, N_PERIODS - 1))
