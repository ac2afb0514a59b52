"""YIN's normalised difference function (de Cheveigné and Kawahara, 2002), as librosa 0.11 has it.

Frames overlap by seven eighths, so each hop is transformed once, and a frame's autocorrelation
is put together from the cross-spectra of its eight hops. The longest lag pairs a hop with the
next two, which fits a transform four hops long. Each hop lies at its own place in that circle,
shifted against its neighbours as it is in time.
"""

import numpy as np

from earwitness.features.kernels.fft import Plan, irfft, plan, rfft
from earwitness.features.kernels.framing import HOP, HOPS_PER_FRAME, Span
from earwitness.features.kernels.jit import Floats, kernel
from earwitness.features.kernels.lanes import empty_lanes, load, splat, store

SHORTEST_PERIOD, LONGEST_PERIOD = 40, 320  # 400 Hz and 50 Hz
N_PERIODS = LONGEST_PERIOD - SHORTEST_PERIOD + 1

_TINY = float(np.finfo(np.float64).tiny)
_CIRCLE = 4 * HOP
_SPECTRUM = _CIRCLE + 2  # vectors in one complex spectrum
_LAST = HOPS_PER_FRAME - 1


def normalised_differences(span: Span) -> Floats:
    """The function at each candidate period, of shape (steps, periods, LANES)."""
    differences = empty_lanes(span.steps, N_PERIODS)
    recent = empty_lanes(HOPS_PER_FRAME, _SPECTRUM)
    scratch = empty_lanes(_CIRCLE), empty_lanes(_SPECTRUM), empty_lanes(LONGEST_PERIOD + 2)
    _fill(span.strands, plan(_CIRCLE), recent, *scratch, differences)
    return differences


@kernel
def _fill(
    strands: Floats,
    tables: Plan,
    recent: Floats,
    work: Floats,
    joined: Floats,
    correlation: Floats,
    differences: Floats,
) -> None:
    for hop in range(len(differences) + _LAST):
        for n in range(_CIRCLE):
            store(work, n, 0.0)
        for n in range(HOP):
            store(work, hop * HOP % _CIRCLE + n, load(strands, hop * HOP + n))
        rfft(work, tables, recent[hop % HOPS_PER_FRAME])
        step = hop - _LAST
        if step >= 0:
            _join(recent, step, joined)
            irfft(joined, tables, work, correlation)
            _normalise(correlation, strands, step * HOP, differences[step])


@kernel
def _join(recent: Floats, first: int, joined: Floats) -> None:
    """Sum, over the frame's hops, a hop's spectrum times the conjugate of the last three."""
    for k in range(0, _SPECTRUM, 2):
        real = imaginary = last_r = last_i = before_r = before_i = splat(0.0)
        for hop in range(HOPS_PER_FRAME):
            at = ((first + hop) & _LAST) * _SPECTRUM + k
            own_r, own_i = load(recent, at), load(recent, at + 1)
            earlier_r, earlier_i = last_r + before_r, last_i + before_i
            real += (earlier_r + own_r) * own_r + (earlier_i + own_i) * own_i
            imaginary += earlier_r * own_i - earlier_i * own_r
            before_r, before_i, last_r, last_i = last_r, last_i, own_r, own_i
        store(joined, k, real)
        store(joined, k + 1, imaginary)


@kernel
def _normalise(correlation: Floats, strands: Floats, start: int, differences: Floats) -> None:
    # The energy of the samples before the lag is taken off, except at lag 1: librosa overwrites
    # that term with zero, and the published values have it so.
    energy = load(correlation, 0)
    head, total = load(strands, start) * load(strands, start), (energy - load(correlation, 1)) * 2
    for lag in range(2, LONGEST_PERIOD + 1):
        sample = load(strands, start + lag - 1)
        head += sample * sample
        difference = (energy - load(correlation, lag)) * 2 - head
        total += difference
        if lag >= SHORTEST_PERIOD:
            store(differences, lag - SHORTEST_PERIOD, difference * lag / (total + _TINY))
