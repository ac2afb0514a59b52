"""Mean MFCCs. The DCT is linear, so it is applied once, to the mean log-mel spectrum."""

from functools import cache

import numpy as np

from earwitness.audio import SAMPLE_RATE
from earwitness.features.kernels.fft import Plan, plan, power_spectrum
from earwitness.features.kernels.framing import HOP, LONG_FRAME, Span
from earwitness.features.kernels.jit import Floats, Ints, Singles, kernel
from earwitness.features.kernels.lanes import empty_lanes, load, splat, store

_N_MELS, _N_COEFFICIENTS = 128, 20
_N_BINS = LONG_FRAME // 2 + 1
_POWER_FLOOR = 1e-10
_DYNAMIC_RANGE = 1e-8  # 80 dB under the clip's peak


def mel_power(span: Span) -> Singles:
    """The mel spectrogram, of shape (frames, 128)."""
    mels = empty_lanes(span.steps, _N_MELS, dtype=np.float32)
    scratch = empty_lanes(LONG_FRAME), empty_lanes(LONG_FRAME + 2)
    _apply_filters(span.strands, plan(LONG_FRAME), *_mel_filters(), *scratch, mels)
    return span.in_order(mels)


def mean_mfccs(parts: list[Singles]) -> Floats:
    """Coefficients c0 to c19, averaged over the frames of a recording's mel spectrograms."""
    floor = max(_POWER_FLOOR, max(float(part.max()) for part in parts) * _DYNAMIC_RANGE)
    total = sum(np.log(np.maximum(part, floor)).sum(axis=0, dtype=np.float64) for part in parts)
    mean_db = 10 / np.log(10) * total / sum(map(len, parts))
    coefficients: Floats = (_dct_basis() * mean_db).sum(axis=1)
    return coefficients


@cache
def _mel_filters() -> tuple[Ints, Ints, Floats]:
    """Slaney's triangles of equal area: each one's first bin, its width, and its weights."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / log_step, _N_MELS + 2)
    corners = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(log_step * (mels - 15)))
    left, peak, right = (corners[start : start + _N_MELS, None] for start in range(3))
    hertz = np.linspace(0, SAMPLE_RATE / 2, _N_BINS)
    shape = np.minimum((hertz - left) / (peak - left), (right - hertz) / (right - peak))
    inside = shape > 0
    return inside.argmax(axis=1), inside.sum(axis=1), (shape * 2 / (right - left))[inside]


@cache
def _dct_basis() -> Floats:
    order = np.arange(_N_COEFFICIENTS)[:, None]
    basis: Floats = np.cos(np.pi * order * (np.arange(_N_MELS) + 0.5) / _N_MELS)
    return basis * np.sqrt(np.where(order == 0, 1, 2) / _N_MELS)


@kernel
def _apply_filters(
    strands: Floats,
    tables: Plan,
    starts: Ints,
    widths: Ints,
    weights: Floats,
    power: Floats,
    spectrum: Floats,
    mels: Singles,
) -> None:
    for step in range(len(mels)):
        power_spectrum(strands, step * HOP, tables, power, spectrum)
        used = np.uint64(0)
        for mel in range(_N_MELS):
            total = splat(0.0)
            for k in range(starts[mel], starts[mel] + widths[mel]):
                total += load(power, k) * weights[used]
                used += np.uint64(1)
            store(mels, step * _N_MELS + mel, total)
