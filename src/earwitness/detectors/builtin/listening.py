"""One pass over a recording of any length, in memory that does not grow with it."""

from dataclasses import dataclass, field

from earwitness.audio import SAMPLE_RATE, Samples
from earwitness.detectors.builtin.frames import HOP
from earwitness.detectors.builtin.tiles import (
    FRAME_S,
    Encode,
    Tile,
    audible_spans,
    measure_tile,
    split,
)
from earwitness.detectors.builtin.weights import Weights
from earwitness.detectors.protocol import Segment

WINDOW, _STEP = 125, 31  # frames: 2 s, every half second


@dataclass(frozen=True, slots=True)
class Heard:
    """What one tile gave."""

    contributions: dict[str, float]
    speech_s: float
    speech_db: float
    is_speech: bool
    is_familiar: bool


@dataclass(slots=True)
class Hearing:
    """``steps`` holds each half second, with the score of the two seconds around it.

    A step that is not speech scores 0: no evidence either way.
    """

    tiles: list[Heard] = field(default_factory=list)
    steps: list[Segment] = field(default_factory=list)


def listen(samples: Samples, weights: Weights, encode: Encode | None) -> Hearing:
    hearing = Hearing()
    for first, last in audible_spans(samples):
        if parts := split(samples[first:last]):
            if hearing.steps:
                silence = Segment(hearing.steps[-1].end_s, round(first / SAMPLE_RATE, 3), 0.0)
                hearing.steps.append(silence)
            _add_stretch(hearing, parts, first, weights, encode)
    return hearing


def _add_stretch(
    hearing: Hearing, parts: list[Samples], first: int, weights: Weights, encode: Encode | None
) -> None:
    total = sum(map(len, parts)) // HOP
    held: list[Tile] = []
    measured = step = 0
    scores: dict[int, float] = {}  # by first frame, since the steps at either end share a window
    for part in parts:
        held = [*held[-1:], measure_tile(part, encode)]
        hearing.tiles.append(_judge(held[-1], weights))
        recent, measured = Tile.joined(held), measured + len(held[-1])
        while step < total:
            start = max(0, min(step + (_STEP - WINDOW) // 2, total - WINDOW))
            if min(start + WINDOW, total) > measured:
                break
            if start not in scores:
                window = _judge(recent[start - measured + len(recent) :][:WINDOW], weights)
                scores = {start: sum(window.contributions.values()) if window.is_speech else 0.0}
            start_s, end_s = (
                round(first / SAMPLE_RATE + frame * FRAME_S, 3)
                for frame in (step, min(step + _STEP, total))
            )
            hearing.steps.append(Segment(start_s, end_s, scores[start]))
            step += _STEP


def _judge(tile: Tile, weights: Weights) -> Heard:
    cues = tile.pooled()
    return Heard(
        contributions=weights.contributions(cues, seconds=len(tile) * FRAME_S),
        speech_s=tile.speech_s,
        speech_db=tile.speech_db,
        is_speech=weights.is_speech(cues),
        is_familiar=weights.is_familiar(cues),
    )
