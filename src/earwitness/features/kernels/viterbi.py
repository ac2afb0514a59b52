"""pYIN's second stage: the most probable path through 361 voiced and 361 unvoiced states.

The result is that of a dense Viterbi search, from three facts about the model:

- A transition is a voicing switch times a triangular band over pitch. The maximum over voicing
  is taken first, which leaves one pass over the band.
- Every move beyond the band costs log(tiny), so only the frame's best state can make one.
- Turning one voiced frame unvoiced costs two switches at most. A voiced state that is less
  probable than its unvoiced twin by more than that is on no best path, and is never scored.

A row of scores holds the voiced states, then the unvoiced ones. There are no back pointers: the
backward pass finds each predecessor again.
"""

import math

import numpy as np

from earwitness.features.kernels.candidates import N_PITCHES, Candidates
from earwitness.features.kernels.jit import Floats, Ints, finite_kernel, kernel
from earwitness.features.kernels.lanes import LANES, largest, load, maximum, splat

N_STATES = 2 * N_PITCHES

_REACH = 35
_TINY = float(np.finfo(np.float64).tiny)
_LOG_TINY = math.log(_TINY)
_LOG_STAY, _LOG_SWITCH = math.log(0.99), math.log(0.01)
_HOPELESS_RATIO = 1e-4  # just under (0.01 / 0.99) ** 2
_UNSCORED = -1e30
_TRIANGLE = _REACH + 1.0 - np.abs(np.arange(-_REACH, _REACH + 1))
_LOG_BAND = np.log(_TRIANGLE)
_LOG_ROW_SUM = np.log(np.convolve(np.ones(N_PITCHES), _TRIANGLE, mode="same"))
_WIDTH = 368  # the pitches, rounded up to whole vectors


def forward(candidates: Candidates, before: Floats | None) -> Floats:
    """The best path's score for each frame and state, given the row of scores ``before``."""
    scores = np.empty((len(candidates.ends) + 1, N_STATES))
    scores[0] = 0.0 if before is None else before
    _forward(*candidates, before is None, scores)
    return scores[1:]


@finite_kernel
def _forward(
    ends: Ints, pitches: Ints, probabilities: Floats, is_start: bool, scores: Floats
) -> None:
    # What each pitch passes on to a voiced or an unvoiced successor, with a margin either side.
    to_voiced, to_unvoiced = np.empty(_WIDTH + 2 * _REACH), np.empty(_WIDTH + 2 * _REACH)
    for index in range(len(to_voiced)):
        to_voiced[index] = to_unvoiced[index] = _UNSCORED
    arriving = np.empty(_WIDTH)
    for frame in range(len(ends)):
        old, new = scores[frame], scores[frame + 1]
        for pitch in range(N_PITCHES):
            was_voiced = old[pitch] - _LOG_ROW_SUM[pitch]
            was_unvoiced = old[N_PITCHES + pitch] - _LOG_ROW_SUM[pitch]
            to_voiced[_REACH + pitch] = max(was_voiced + _LOG_STAY, was_unvoiced + _LOG_SWITCH)
            to_unvoiced[_REACH + pitch] = max(was_voiced + _LOG_SWITCH, was_unvoiced + _LOG_STAY)
        # At the very start every state is equally likely: all arrive with the score 0.
        floor = 0.0 if is_start and frame == 0 else _maximum(old) + _LOG_TINY

        candidates, voiced = range(ends[frame - 1] if frame else 0, ends[frame]), 0.0
        for candidate in candidates:
            voiced += probabilities[candidate]
        unvoiced = max(1 - voiced, 0.0) / N_PITCHES
        log_unvoiced = math.log(unvoiced + _TINY)
        _pass_band(to_unvoiced, floor, arriving)
        for pitch in range(N_PITCHES):
            new[pitch] = _UNSCORED
            new[N_PITCHES + pitch] = arriving[pitch] + log_unvoiced

        if unvoiced == 0:
            _pass_band(to_voiced, floor, arriving)
            for pitch in range(N_PITCHES):
                new[pitch] = arriving[pitch] + _LOG_TINY
        for candidate in candidates:
            pitch, probability = pitches[candidate], probabilities[candidate]
            if probability >= unvoiced * _HOPELESS_RATIO:
                near, score = to_voiced[pitch:], floor
                for step in range(2 * _REACH + 1):
                    score = max(score, near[step] + _LOG_BAND[step])
                new[pitch] = score + math.log(probability + _TINY)


@finite_kernel
def _pass_band(leaving: Floats, floor: float, arriving: Floats) -> None:
    for pitch in range(_WIDTH):
        arriving[pitch] = max(floor, leaving[_REACH + pitch] + _LOG_BAND[_REACH])
    # The band is symmetric, so each weight serves the step down and the step up.
    for first in range(0, _REACH, 5):
        down, up = leaving[first:], leaving[2 * _REACH - first - 4 :]
        w0, w1, w2 = _LOG_BAND[first], _LOG_BAND[first + 1], _LOG_BAND[first + 2]
        w3, w4 = _LOG_BAND[first + 3], _LOG_BAND[first + 4]
        for k in range(_WIDTH):
            far = max(max(down[k], up[k + 4]) + w0, max(down[k + 1], up[k + 3]) + w1)
            near = max(max(down[k + 2], up[k + 2]) + w2, max(down[k + 3], up[k + 1]) + w3)
            arriving[k] = max(max(far, near), max(arriving[k], max(down[k + 4], up[k]) + w4))


@kernel
def backward(scores: Floats, after: int, states: Ints) -> None:
    """Fill ``states`` with the best path that leads to the state ``after`` (-1: to any)."""
    for frame in range(len(scores) - 1, -1, -1):
        row, chosen, best = scores[frame], -1, _UNSCORED
        if after >= 0:
            pitch = after % N_PITCHES
            for base in (0, N_PITCHES):
                voicing = _LOG_STAY if base == after - pitch else _LOG_SWITCH
                for source in range(max(0, pitch - _REACH), min(N_PITCHES, pitch + _REACH + 1)):
                    move = _LOG_BAND[source - pitch + _REACH] - _LOG_ROW_SUM[source]
                    score = row[base + source] + (voicing + move)
                    if score > best:
                        chosen, best = base + source, score
        if _maximum(row) + _LOG_TINY > best:
            chosen = 0
            for state in range(N_STATES):
                if row[state] > row[chosen]:
                    chosen = state
        states[frame] = after = chosen


@kernel
def _maximum(row: Floats) -> float:
    first = second = splat(_UNSCORED)
    for index in range(0, N_STATES // LANES, 2):
        first, second = maximum(first, load(row, index)), maximum(second, load(row, index + 1))
    return float(max(largest(maximum(first, second)), max(row[N_STATES - 2], row[N_STATES - 1])))
