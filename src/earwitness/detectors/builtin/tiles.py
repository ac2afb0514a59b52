"""A few seconds of sound, measured frame by frame and pooled into one vector for each cue."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import Self, TypeAlias

import numpy as np

from earwitness.audio import SAMPLE_RATE, Samples
from earwitness.detectors.builtin.frames import HOP, Array, local_mean, on_grid, rfft
from earwitness.detectors.builtin.harmonics import harmonic_cues
from earwitness.detectors.builtin.pulses import pulse_cues
from earwitness.detectors.builtin.spectrogram import spectrogram_cues
from earwitness.detectors.builtin.traces import trace_cues
from earwitness.detectors.builtin.voice import inverse_filter, track_pitch

# Changes whenever a measurement would, since weights are fitted to them.
CUES_VERSION = 1
FRAME_S = HOP / SAMPLE_RATE

ENCODER_CUE = "speech_encoder"

Cues: TypeAlias = dict[str, Array]
# From speech at an RMS of 1 to (frames, columns), at any frame rate.
Encode: TypeAlias = Callable[[Samples], Array]

_LONGEST_TILE, _SHORTEST_TILE = 240, 16  # frames
_LONGEST_PAUSE = 125  # frames
_EDGE_DB = -40  # of the peak: anything quieter at either end is cut
_DITHER_DB = -62  # of the speech: it hides digital silence, and the floor of a 16-bit file
# The FFT of a tile is quick only where its length has no large prime factor.
_QUICK = [n for n in range(_SHORTEST_TILE, _LONGEST_TILE + 1) if 30**8 % n == 0]


def audible_span(samples: Samples, edge: float | None = None) -> tuple[int, int]:
    """The first and last sound, to the sample, so that added silence changes nothing."""
    edge = _edge(samples) if edge is None else edge

    def first(values: Samples) -> int:
        for start in range(0, len(values), SAMPLE_RATE):
            if len(found := np.flatnonzero(np.abs(values[start : start + SAMPLE_RATE]) > edge)):
                return start + int(found[0])
        return 0

    return first(samples), len(samples) - first(samples[::-1])


def audible_spans(samples: Samples) -> list[tuple[int, int]]:
    """As `audible_span`, for each stretch between long silences."""
    edge, blocks = _edge(samples), samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
    heard = np.flatnonzero(np.maximum(blocks.max(axis=1), -blocks.min(axis=1)) > edge)
    silences = np.flatnonzero(np.diff(heard) > _LONGEST_PAUSE)
    cuts = [0, *((heard[silences] + 1) * HOP).tolist(), len(samples)]
    spans = [(start, audible_span(samples[start:end], edge)) for start, end in pairwise(cuts)]
    return [(start + first, start + last) for start, (first, last) in spans]


def _edge(samples: Samples) -> float:
    return float(max(samples.max(), -samples.min()) * 10 ** (_EDGE_DB / 20))


def split(samples: Samples) -> list[Samples]:
    """Equal tiles of whole frames, each under four seconds. Too little sound gives none."""
    if (frames := len(samples) // HOP) < _SHORTEST_TILE:
        return []
    edges = np.linspace(0, frames, -(-frames // _LONGEST_TILE) + 1).astype(int) * HOP
    return [samples[start:end] for start, end in pairwise(edges)]


@dataclass(frozen=True)
class Tile:
    """Every array has a row for each frame.

    Attributes
    ----------
    levelled
        The sound with its spectrogram flattened, which leaves only the phase.
    level_db
        Against full scale.
    periodicity
        From 0 for noise to 1 for a steady voice.
    """

    columns: dict[str, Array]
    levelled: Array
    level_db: Array
    periodicity: Array

    def __len__(self) -> int:
        return len(self.level_db)

    def __getitem__(self, frames: slice) -> Self:
        columns = {name: values[frames] for name, values in self.columns.items()}
        return type(self)(
            columns, self.levelled[frames], self.level_db[frames], self.periodicity[frames]
        )

    @classmethod
    def joined(cls, tiles: Sequence[Self]) -> Self:
        return cls(
            {name: np.vstack([tile.columns[name] for tile in tiles]) for name in tiles[0].columns},
            np.vstack([tile.levelled for tile in tiles]),
            np.concatenate([tile.level_db for tile in tiles]),
            np.concatenate([tile.periodicity for tile in tiles]),
        )

    @cached_property
    def weights(self) -> Array:
        """How far each frame is voiced speech, unvoiced speech and a pause, as (3, frames)."""
        level = self.level_db - self.speech_db
        voiced = np.clip((self.periodicity - 0.55) / 0.25, 0, 1)
        loud, heard = np.clip((level + 28) / 10, 0, 1), np.clip((level + 58) / 5, 0, 1)
        return np.stack([voiced * loud, (1 - voiced) * loud, (1 - loud) * heard], dtype=np.float32)

    @property
    def speech_s(self) -> float:
        return float(self.weights[:2].sum()) * FRAME_S

    @cached_property
    def speech_db(self) -> float:
        return _speech_level_db(self.level_db)

    def pooled(self) -> Cues:
        """Each cue's means over the three kinds of frame. A rare kind leans on the others."""
        heard = self.weights.sum(axis=0)
        weights = self.weights + 0.01 * heard
        weights /= weights.sum(axis=1, keepdims=True)
        cues = {
            name: ((heard / heard.sum() if name == ENCODER_CUE else weights) @ values).ravel()
            for name, values in self.columns.items()
        }
        return cues | {"frame_traces": trace_cues(self.levelled.ravel()).astype(np.float32)}


def measure_tile(samples: Samples, encode: Encode | None = None) -> Tile:
    """``samples`` is one part of `split`. Its gain and its polarity change only ``level_db``."""
    frames = len(samples) // HOP
    centred = samples - samples.mean(dtype=np.float64)
    level_db = 10 * np.log10(local_mean(centred**2, frames) + 1e-20)
    padded = _dither()[: HOP * next(n for n in _QUICK if n >= frames)].copy()
    padded[: len(samples)] += centred * 10 ** (-_speech_level_db(level_db) / 20)

    pitch_hz, periodicity = track_pitch(padded)
    residual, formants = inverse_filter(padded)
    spectrum = rfft(residual)
    found, levelled = spectrogram_cues(padded)
    found |= pulse_cues(spectrum)
    found["harmonic_locking"] = harmonic_cues(spectrum, pitch_hz, periodicity)
    found["dynamics"] += [formants, *_wavering(pitch_hz, periodicity)]
    columns = {name: np.hstack(parts, dtype=np.float32)[:frames] for name, parts in found.items()}
    if encode is not None:
        encoded = encode(padded[: len(samples)])
        columns[ENCODER_CUE] = encoded[np.arange(frames) * len(encoded) // frames]
    return Tile(columns, levelled.reshape(-1, HOP)[:frames], level_db, periodicity[:frames])


def _speech_level_db(level_db: Array) -> float:
    energy = 10 ** (level_db / 10)
    return float(10 * np.log10(energy[energy >= 0.1 * energy.mean()].mean()))


def _wavering(pitch_hz: Array, periodicity: Array) -> list[Array]:
    changes = [np.abs(np.diff(np.log(pitch_hz), order)).clip(max=0.1) + 1e-3 for order in (1, 2, 3)]
    changes += [1.02 - periodicity, np.abs(np.diff(periodicity)) + 0.005]
    return [on_grid(np.log(change)[:, None], len(pitch_hz)) for change in changes]


@cache
def _dither() -> Samples:
    """The legacy generator is the one whose numbers NumPy promises never to change."""
    noise = np.random.RandomState(0).standard_normal(_LONGEST_TILE * HOP)
    return (noise * 10 ** (_DITHER_DB / 20)).astype(np.float32)
