"""Steady tones at multiples of a synthesiser's frame rate.

A network that upsamples frames to a waveform repeats a faint pattern once a frame. No voice holds a
frequency for seconds, so the pattern stands out in one long FFT, once the voice has been levelled.
"""

from functools import cache

import numpy as np

from earwitness.audio import SAMPLE_RATE, Samples
from earwitness.detectors.builtin.frames import BAND_EDGES_HZ, Array, power, rfft

# The usual frame rates, and those of the stages on the way up from them.
RATES_HZ = (
    *(12.5, 25, 50, 100, 200, 400, 75, 150, 600, 40, 80, 62.5, 125, 250, 500, 1000, 2000),
    *(24_000 / hop for hop in (512, 256, 64, 32)),
    *(22_050 / hop for hop in (1024, 512, 256, 32, 16)),
)
SUMMARIES = 6  # the first cues, which hold for a comb of any rate

_LOWEST_HZ, _HIGHEST_HZ = 300, 7900  # mains hum lies under the first
_SURROUND_HZ = 10
_PARTS_HZ = (2000, 5000)


def trace_cues(levelled: Samples) -> Array:
    """The strength of each comb, of the strongest in each part of the band, and of single lines."""
    size = 64_000 if len(levelled) > 36_000 else 48_000
    lines = _prominence(power(rfft(levelled, size)), size)
    bins, groups, counts = _teeth(size)
    excess = np.bincount(groups, np.minimum(lines[bins], 20) - 1, counts.size).reshape(counts.shape)
    combs = excess.sum(axis=1) / np.sqrt(counts.sum(axis=1))
    parts = excess / np.sqrt(np.maximum(counts, 1))
    strongest = np.concatenate([np.sort(combs)[-3:], parts.max(axis=0)])

    edges = np.append(np.maximum(BAND_EDGES_HZ, 200), _HIGHEST_HZ) * size // SAMPLE_RATE
    lines = lines[: edges[-1]]
    peaks = np.log(np.maximum.reduceat(lines, edges[:-1]) + 1)
    spikiness = np.log(np.add.reduceat(lines**2, edges[:-1]) / np.diff(edges) + 1)
    return np.concatenate(
        [
            np.arcsinh(strongest / 3),
            np.arcsinh(combs / 3),
            peaks,
            spikiness,
            np.sort(peaks[3:])[-3:],
        ]
    )


def _prominence(energy: Array, size: int) -> Array:
    """Each bin over its surroundings. For noise this is exponential, with a mean of 1."""
    width = _SURROUND_HZ * size // SAMPLE_RATE
    energy = energy[:-1].reshape(-1, width)
    blocks = np.sqrt(energy) @ np.full(width, 1 / width, np.float32)
    floor = np.convolve(
        np.concatenate([blocks[:1], blocks, blocks[-1:]]), np.full(3, 1 / 3, np.float32), "valid"
    )
    prominence: Array = energy / (4 / np.pi * floor**2 + 1e-20)[:, None]
    return prominence.ravel()


@cache
def _teeth(size: int) -> tuple[Array, Array, Array]:
    """The bin of each comb's teeth, their group by comb and part, and the groups' sizes."""
    combs = [np.arange(_LOWEST_HZ // rate + 1, _HIGHEST_HZ / rate) * rate for rate in RATES_HZ]
    parts = len(_PARTS_HZ) + 1
    groups = np.concatenate(
        [i * parts + np.searchsorted(_PARTS_HZ, c) for i, c in enumerate(combs)]
    )
    counts = np.bincount(groups, minlength=len(combs) * parts).reshape(-1, parts)
    return np.rint(np.concatenate(combs) * size / SAMPLE_RATE).astype(int), groups, counts
