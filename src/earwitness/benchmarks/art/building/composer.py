"""From an item's parts to its audio."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from earwitness.audio import SAMPLE_RATE, Samples
from earwitness.audio.transforms import fit_length, trim_silence
from earwitness.base.errors import InputError
from earwitness.benchmarks.art.bank import Clip
from earwitness.benchmarks.art.bank.events import single_event
from earwitness.benchmarks.art.building.effects import faded, levelled, transformed
from earwitness.benchmarks.art.building.scene import Line, Part
from earwitness.benchmarks.art.items import Role, Segment
from earwitness.benchmarks.art.tasks import UNCHANGED

_AFTER_QUESTION_S, _BETWEEN_RECORDINGS_S, _BETWEEN_TURNS_S = 0.7, 1.0, 0.4
_LONGEST_SOUND_S = 5
_BACKGROUND_DB, _BACKGROUND_FADE_S = -20, 0.3
_HIGHEST_PEAK = 0.99
_SPEECH_FLOOR_DB = 50


class Composer:
    """Keeps the components that it has prepared, since items share most of them."""

    def __init__(self, speak: Callable[[str, str], Samples]) -> None:
        self._speak = speak
        self._component = lru_cache(maxsize=512)(self._prepare)

    def compose(self, parts: Sequence[Part]) -> tuple[Samples, tuple[Segment, ...]]:
        """The audio of a question and what follows it, and what is heard when."""
        placed: list[tuple[Role, Line | Clip, int, Samples]] = []
        end = 0
        for index, part in enumerate(parts):
            start = end + _count((0, _AFTER_QUESTION_S, _BETWEEN_RECORDINGS_S)[min(index, 2)])
            margin = _count(_BACKGROUND_FADE_S) if part.background else 0
            at = start + margin
            for source in part.sources:
                samples = self._component(source, part.role, part.transformation)
                placed.append((part.role, source, at, samples))
                end = at + len(samples) + margin
                at += len(samples) + _count(_BETWEEN_TURNS_S)
            if part.background:
                looped = fit_length(self._component(part.background, "sound"), end - start)
                behind = levelled(faded(looped, _BACKGROUND_FADE_S), db=_BACKGROUND_DB)
                placed.append(("background", part.background, start, behind))
        mix = np.zeros(end, np.float32)
        for _, _, at, samples in placed:
            mix[at : at + len(samples)] += samples
        mix *= min(1, _HIGHEST_PEAK / np.abs(mix).max())
        return mix, tuple(
            Segment(role, source.name, source.asset, at / SAMPLE_RATE, (at + len(x)) / SAMPLE_RATE)
            for role, source, at, x in placed
        )

    def _prepare(self, source: Line | Clip, role: Role, transformation: str = UNCHANGED) -> Samples:
        if isinstance(source, Line):
            spoken = self._speak(source.text, source.asset)
            return levelled(trim_silence(spoken, below_peak_db=_SPEECH_FLOOR_DB))
        whole = source.load()
        cut = single_event(whole) if role == "event" else whole[: _count(_LONGEST_SOUND_S)]
        if cut is None:
            raise InputError(f"{source.path} changed during the build; run the command again")
        return transformed(levelled(faded(cut)), transformation)


def _count(seconds: float) -> int:
    return round(seconds * SAMPLE_RATE)
