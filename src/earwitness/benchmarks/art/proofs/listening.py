"""A baseline that is told the question, and takes everything else from the waveform.

It splits an item at its pauses. It counts events by the nearest example from other clips, and
relates two tunes by trying to undo each transformation on their spectrograms.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earwitness.audio import SAMPLE_RATE, Samples
from earwitness.audio.transforms.level import mean_power
from earwitness.benchmarks.art.bank.events import runs
from earwitness.benchmarks.art.benchmark import Benchmark
from earwitness.benchmarks.art.items import Answer, Item
from earwitness.benchmarks.art.proofs.solver import solve
from earwitness.benchmarks.art.tasks import (
    LEVEL_DB,
    SEMITONES,
    TASKS,
    TEMPO,
    TRANSFORMATIONS,
    UNCHANGED,
)
from earwitness.metrics.curve import Floats

HEARD_TASKS = (TASKS["aa"], TASKS["atd"])

_QUIET = 1e-4
_AFTER_QUESTION_S, _BETWEEN_EVENTS_S, _BETWEEN_TUNES_S = 0.6, 0.3, 0.9
_WINDOW, _HOP, _STEPS = 1024, 160, 24
_EDGES = np.ceil(200 * 2 ** (np.arange(62) / 12) * _WINDOW / SAMPLE_RATE).astype(int)
_SAME_TUNE, _LENGTH_SLACK, _LEVEL_SLACK_DB = 0.6, 0.1, 4
_LENGTHS = {"truncated": 0.5, "sped_up": 1 / TEMPO, "slowed_down": TEMPO}
_LEVELS_DB = {"louder": LEVEL_DB, "quieter": -LEVEL_DB}
_SHIFTS = {"higher": SEMITONES, "lower": -SEMITONES}


class Listener:
    """Learns how events sound from the timelines of ``items``, one example for each clip."""

    def __init__(self, benchmark: Benchmark, items: Sequence[Item]) -> None:
        self._benchmark = benchmark
        self._examples: dict[str, tuple[str, Floats]] = {}
        for item in items:
            for s in item.timeline:
                if s.role == "event" and s.asset not in self._examples:
                    span = slice(round(s.start_s * SAMPLE_RATE), round(s.end_s * SAMPLE_RATE))
                    if (event := benchmark.audio(item.instance_id)[span]).size:
                        self._examples[s.asset] = s.name, _timbre(event)

    def answer(self, item: Item) -> Answer | None:
        """``None`` where it cannot make out the item."""
        samples = self._benchmark.audio(item.instance_id)
        stretches = _stretches(samples, _AFTER_QUESTION_S)
        if len(stretches) < 2:
            return None
        content = samples[stretches[1].start :]
        heard = self._count(item, content) if item.task == TASKS["aa"] else _relate(item, content)
        return solve(msgspec.structs.replace(item, slots=heard), {})

    def _count(self, item: Item, content: Samples) -> dict[str, Any]:
        in_item = {segment.asset for segment in item.timeline}
        known = [example for asset, example in self._examples.items() if asset not in in_item]
        if len(known) < 2:
            return {}
        vectors = np.array([vector for _, vector in known])
        spread = vectors.std(axis=0) + 1e-9
        names = [
            known[int(np.abs((vectors - _timbre(content[one])) / spread).sum(axis=1).argmin())][0]
            for one in _stretches(content, _BETWEEN_EVENTS_S)
        ]
        return {f"n_sound_{side}": names.count(item.slots[f"sound_{side}"]) for side in "AB"}


def _stretches(samples: Samples, pause_s: float) -> list[slice]:
    sounding = runs(np.abs(samples) > _QUIET, bridged=round(pause_s * SAMPLE_RATE))
    return [slice(start, stop) for start, stop in sounding]


def _spectrogram(samples: Samples) -> Floats:
    """Power by frame and semitone."""
    frames = sliding_window_view(np.pad(samples, _WINDOW // 2), _WINDOW)[::_HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(_WINDOW))) ** 2
    return np.add.reduceat(power, _EDGES, axis=1)[:, :-1] + 1e-12


def _timbre(event: Samples) -> Floats:
    """Length, centre in time, and the centre, width and flatness of the spectrum."""
    power = _spectrogram(event)
    over_time, spectrum = (power.sum(axis) / power.sum() for axis in (1, 0))
    bands = np.arange(len(spectrum))
    centre = bands @ spectrum
    return np.array(
        [
            np.log(len(event)),
            np.linspace(0, 1, len(over_time)) @ over_time,
            centre,
            np.sqrt((bands - centre) ** 2 @ spectrum),
            np.log(spectrum).mean(),
        ]
    )


def _relate(item: Item, content: Samples) -> dict[str, Any]:
    clips = [content[one] for one in _stretches(content, _BETWEEN_TUNES_S)]
    if len(clips) != 2:
        return {}
    first, second = map(_spectrogram, clips)
    length = np.log(len(clips[0]) / len(clips[1]))
    level_db = 10 * np.log10(mean_power(clips[0]) / mean_power(clips[1]))
    likeness = {
        (a, b): float(_undone(first, a, beside=b) @ _undone(second, b, beside=a))
        for a, b in product((UNCHANGED, *TRANSFORMATIONS), repeat=2)
        if abs(length - np.log(_LENGTHS.get(a, 1) / _LENGTHS.get(b, 1))) < _LENGTH_SLACK
        and abs(level_db - _LEVELS_DB.get(a, 0) + _LEVELS_DB.get(b, 0)) < _LEVEL_SLACK_DB
    }
    best = max(likeness, key=likeness.__getitem__, default=(UNCHANGED, UNCHANGED))
    return {
        "sound_A": "one",
        "sound_B": "one" if likeness.get(best, 0) > _SAME_TUNE else "another",
        "transformation_A": best[0],
        "transformation_B": best[1],
        "transformation_asked": item.slots.get("transformation_asked"),
    }


def _undone(power: Floats, transformation: str, *, beside: str) -> Floats:
    """How each band rises and falls over the part that both clips hold, as a unit vector."""
    frames = power[::-1] if transformation == "reversed" else power
    if beside == "truncated" != transformation:
        frames = frames[: len(frames) // 2]
    bands = np.roll(frames, -_SHIFTS.get(transformation, 0), axis=1)[:, SEMITONES:-SEMITONES]
    starts = np.linspace(0, len(bands), _STEPS, endpoint=False).astype(int)
    pattern = np.add.reduceat(bands, starts) ** 0.25
    pattern = (pattern - pattern.mean(axis=0)).ravel()
    return np.asarray(pattern / (np.linalg.norm(pattern) + 1e-12))
