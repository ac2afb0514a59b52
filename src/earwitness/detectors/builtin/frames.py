"""The grid of 16 ms frames and ten bands on which every cue is measured."""

from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from earwitness.audio import SAMPLE_RATE, Samples

Array: TypeAlias = NDArray[Any]
# A family's name, and its measurements as (frames, columns).
Columns: TypeAlias = dict[str, list[Array]]

HOP = 256
# Above the last edge, resamplers and codecs differ more than voices do.
BAND_EDGES_HZ = np.array([60, 400, 800, 1300, 1900, 2600, 3400, 4300, 5300, 6300, 7400])


@cache
def hann(size: int) -> Array:
    return np.hanning(size + 1)[:-1].astype(np.float32)


def rfft(signal: Array, size: int | None = None) -> Array:
    """Along the last axis. With any other norm, NumPy works in double precision."""
    return np.fft.rfft(signal, size, norm="ortho")


def irfft(spectrum: Array, size: int | None = None) -> Array:
    return np.fft.irfft(spectrum, size, norm="ortho")


def power(values: Array) -> Array:
    squares: Array = np.square(values.real) + np.square(values.imag)
    return squares


def windowed(samples: Samples, size: int, hop: int, *, padded_to: int | None = None) -> Array:
    """One Hann-windowed frame centred on each hop."""
    edge = np.zeros((size - hop) // 2, np.float32)
    frames = sliding_window_view(np.concatenate([edge, samples, edge]), size)[::hop]
    result = np.zeros((len(frames), padded_to or size), np.float32)
    np.multiply(frames, hann(size), out=result[:, :size])
    return result


def overlap_add(frames: Array, hop: int) -> Samples:
    """Sum frames that lie where `windowed` takes them."""
    count, size = frames.shape
    summed = np.zeros((count + size // hop - 1, hop), np.float32)
    for part in range(size // hop):
        summed[part : part + count] += frames[:, part * hop : (part + 1) * hop]
    return summed.ravel()[(size - hop) // 2 :][: count * hop]


@cache
def _band_means(size: int, bins: int) -> Array:
    hertz = np.arange(bins)[:, None] * SAMPLE_RATE / size
    inside = (hertz >= BAND_EDGES_HZ[:-1]) & (hertz < BAND_EDGES_HZ[1:])
    means: Array = (inside / inside.sum(axis=0)).astype(np.float32)
    return means


def by_band(values: Array, size: int) -> Array:
    """The mean in each band, of (frames, bins) from an FFT of ``size``."""
    means: Array = values @ _band_means(size, values.shape[1])
    return means


def on_grid(values: Array, frames: int) -> Array:
    """Put back the rows that a difference over time has lost, and halve a double frame rate."""
    each = -(-len(values) // frames)
    lost = each * frames - len(values)
    whole = np.concatenate(
        [values[:1]] * (lost // 2) + [values] + [values[-1:]] * (lost - lost // 2)
    )
    return whole if each == 1 else (whole[::2] + whole[1::2]) / 2


def local_mean(signals: Array, frames: int) -> Array:
    """From (..., samples) to (..., frames), with each frame's neighbours at half weight."""
    blocks = signals.reshape(-1, signals.shape[-1] // frames)
    weights = np.full(blocks.shape[1], 0.25 / blocks.shape[1], signals.dtype)
    means = (blocks @ weights).reshape(*signals.shape[:-1], frames)
    edged = np.concatenate([means[..., :1], means, means[..., -1:]], axis=-1)
    result: Array = 2 * means + edged[..., :-2] + edged[..., 2:]
    return result
