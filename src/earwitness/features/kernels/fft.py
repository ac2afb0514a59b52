"""The real Fourier transform of four frames at once, in float64.

Working across frames needs no shuffles, which makes this several times faster than a library's
transform of one frame. Float32 would not do: its rounding noise alone widens the bandwidth of a
pure tone. A complex array is a sequence of vectors, real and imaginary in turn, so n real samples
are already the n/2 complex points that the transform works on.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from earwitness.features.kernels.jit import Floats, Ints, kernel
from earwitness.features.kernels.lanes import load, store


class Plan(NamedTuple):
    """Tables for one length, a power of two."""

    cos: Floats
    sin: Floats  # negated: cos + i sin is exp(-2 pi i k / n)
    position: Ints  # where the in-place transform leaves each point
    hann: Floats


@cache
def plan(length: int) -> Plan:
    angles = 2 * np.pi * np.arange(length) / length
    position = np.zeros(1, np.int64)
    while len(position) < length // 2:
        position = np.concatenate([2 * position, 2 * position + 1])
    return Plan(np.cos(angles), -np.sin(angles), 2 * position, 0.5 - 0.5 * np.cos(angles))


@kernel
def power_spectrum(
    strands: Floats, start: int, tables: Plan, work: Floats, spectrum: Floats
) -> None:
    """Leave in ``work[k]`` the power in bin k of the Hann-windowed frame at ``strands[start]``."""
    hann = tables.hann
    for n in range(len(hann)):
        store(work, n, load(strands, start + n) * hann[n])
    rfft(work, tables, spectrum)
    for k in range(len(hann) // 2 + 1):
        real, imaginary = load(spectrum, 2 * k), load(spectrum, 2 * k + 1)
        store(work, k, real * real + imaginary * imaginary)


@kernel
def rfft(signal: Floats, tables: Plan, spectrum: Floats) -> None:
    """From n samples, which are overwritten, to n/2 + 1 complex bins."""
    cos, sin, position, _ = tables
    half = len(position)
    _transform(signal, cos, sin)
    for k in range(half // 2 + 1):
        here, mirror = position[k], position[(half - k) & (half - 1)]
        ar, ai = load(signal, here) * 0.5, load(signal, here + 1) * 0.5
        br, bi = load(signal, mirror) * 0.5, load(signal, mirror + 1) * 0.5
        even_r, even_i, odd_r, odd_i = ar + br, ai - bi, ai + bi, br - ar
        turned_r, turned_i = odd_r * cos[k] - odd_i * sin[k], odd_r * sin[k] + odd_i * cos[k]
        store(spectrum, 2 * k, even_r + turned_r)
        store(spectrum, 2 * k + 1, turned_i + even_i)
        store(spectrum, 2 * (half - k), even_r - turned_r)
        store(spectrum, 2 * (half - k) + 1, turned_i - even_i)


@kernel
def irfft(spectrum: Floats, tables: Plan, work: Floats, signal: Floats) -> None:
    """The first ``len(signal)`` samples, an even number, of the inverse of `rfft`."""
    cos, sin, position, _ = tables
    half = len(position)
    for k in range(half // 2 + 1):
        ar, ai = load(spectrum, 2 * k), load(spectrum, 2 * k + 1)
        br, bi = load(spectrum, 2 * (half - k)), load(spectrum, 2 * (half - k) + 1)
        even_r, even_i, turned_r, turned_i = ar + br, ai - bi, ar - br, ai + bi
        odd_r = turned_r * cos[k] + turned_i * sin[k]
        odd_i = turned_i * cos[k] - turned_r * sin[k]
        # Swapping the real and imaginary parts, before and after, reverses the transform.
        mirror = 2 * ((half - k) & (half - 1))
        store(work, mirror, odd_r - even_i)
        store(work, mirror + 1, even_r + odd_i)
        store(work, 2 * k, even_i + odd_r)
        store(work, 2 * k + 1, even_r - odd_i)
    _transform(work, cos, sin)
    scale = 0.5 / half
    for n in range(len(signal) // 2):
        store(signal, 2 * n, load(work, position[n] + 1) * scale)
        store(signal, 2 * n + 1, load(work, position[n]) * scale)


@kernel
def _transform(points: Floats, cos: Floats, sin: Floats) -> None:
    """Radix-4 decimation in frequency, in place, leaving the points in bit-reversed order."""
    length = block = len(cos)
    while block >= 8:
        gap, stride = block // 4, length // block
        for base in range(0, length, block):
            for j in range(0, gap, 2):
                a = base + j
                b, c, d = a + gap, a + 2 * gap, a + 3 * gap
                ar, ai, cr, ci = (
                    load(points, a),
                    load(points, a + 1),
                    load(points, c),
                    load(points, c + 1),
                )
                br, bi, dr, di = (
                    load(points, b),
                    load(points, b + 1),
                    load(points, d),
                    load(points, d + 1),
                )
                pr, pi, qr, qi = ar + cr, ai + ci, ar - cr, ai - ci
                rr, ri, sr, si = br + dr, bi + di, bi - di, dr - br
                store(points, a, pr + rr)
                store(points, a + 1, pi + ri)
                k = np.uint64(j * stride)
                x, y, u, v = qr + sr, qi + si, cos[k], sin[k]
                store(points, c, x * u - y * v)
                store(points, c + 1, x * v + y * u)
                x, y, u, v = pr - rr, pi - ri, cos[k + k], sin[k + k]
                store(points, b, x * u - y * v)
                store(points, b + 1, x * v + y * u)
                x, y, u, v = qr - sr, qi - si, cos[k + k + k], sin[k + k + k]
                store(points, d, x * u - y * v)
                store(points, d + 1, x * v + y * u)
        block = gap
    if block == 4:
        for a in range(0, length, 4):
            for part in range(a, a + 2):
                first, second = load(points, part), load(points, part + 2)
                store(points, part, first + second)
                store(points, part + 2, first - second)
