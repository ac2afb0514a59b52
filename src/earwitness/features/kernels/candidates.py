"""pYIN's first stage (Mauch and Dixon, 2014): how probable each pitch is, frame by frame."""

import math
from typing import NamedTuple

import numpy as np

from earwitness.audio import SAMPLE_RATE
from earwitness.features.kernels.jit import Floats, Ints, kernel
from earwitness.features.kernels.yin import N_PERIODS, SHORTEST_PERIOD

LOWEST_HZ = 50.0
BINS_PER_OCTAVE = 120
N_PITCHES = 3 * BINS_PER_OCTAVE + 1

_N_THRESHOLDS = 100
_THRESHOLDS = np.linspace(0, 1, _N_THRESHOLDS + 1)
# The distribution function of the prior over thresholds, Beta(2, 18).
_PRIOR_BELOW = 1 - (1 - _THRESHOLDS) ** 18 * (1 + 18 * _THRESHOLDS)
_HIGHEST_THRESHOLD = float(_THRESHOLDS[np.argmax(_PRIOR_BELOW == 1)])
_BOLTZMANN = np.exp(-2.0 * np.arange(N_PERIODS))
_NO_TROUGH_SHARE = 0.01


class Candidates(NamedTuple):
    """The possible pitches of all frames in turn. Frame f's entries stop at ``ends[f]``.

    What a frame's probabilities lack to sum to 1 is the chance that it is unvoiced.
    """

    ends: Ints
    pitches: Ints
    probabilities: Floats


def find_candidates(differences: Floats, n_frames: int) -> Candidates:
    """From a span's difference functions, of shape (steps, periods, LANES)."""
    most = n_frames * (N_PERIODS // 2 + 1)
    found = Candidates(np.empty(n_frames, np.int64), np.empty(most, np.int64), np.empty(most))
    _fill(differences, *found)
    return found


@kernel
def _fill(differences: Floats, ends: Ints, pitches: Ints, probabilities: Floats) -> None:
    troughs, levels = np.empty(N_PERIODS, np.int64), np.empty(N_PERIODS, np.int64)
    curve, shares = np.empty(N_PERIODS), np.empty(N_PERIODS)
    end = 0
    for frame in range(len(ends)):
        lane, step = divmod(frame, len(differences))
        for index in range(N_PERIODS):
            curve[index] = differences[step, index, lane]
        ends[frame] = start = end
        count = _find_troughs(curve, troughs)
        if count == 0:
            continue
        count = _drop_shallow(curve, troughs[:count])
        _share_out(curve, troughs[:count], levels, shares)
        for trough in range(count):
            if shares[trough] == 0:
                continue
            index = troughs[trough]
            period = float(SHORTEST_PERIOD + index)
            if 0 < index < N_PERIODS - 1:
                bend = curve[index + 1] + curve[index - 1] - 2 * curve[index]
                slope = (curve[index + 1] - curve[index - 1]) / 2
                if abs(slope) < abs(bend):
                    period -= slope / bend
            octaves = math.log2(SAMPLE_RATE / period / LOWEST_HZ)
            pitch = int(np.rint(BINS_PER_OCTAVE * octaves))
            if pitch >= N_PITCHES:
                continue
            # Two troughs in one bin do not add up: the longer period replaces the shorter.
            if end == start or pitches[end - 1] != pitch:
                end += 1
            pitches[end - 1], probabilities[end - 1] = pitch, shares[trough]
        ends[frame] = end


@kernel
def _find_troughs(curve: Floats, troughs: Ints) -> int:
    troughs[0] = 0
    count = int(curve[0] < curve[1])
    for index in range(1, N_PERIODS - 1):
        troughs[count] = index
        count += (curve[index] < curve[index - 1]) & (curve[index] <= curve[index + 1])
    troughs[count] = N_PERIODS - 1
    return count + int(curve[N_PERIODS - 1] < curve[N_PERIODS - 2])


@kernel
def _drop_shallow(curve: Floats, troughs: Ints) -> int:
    """Keep the troughs under a threshold that has any prior, or else the deepest alone."""
    count, deepest = 0, troughs[0]
    for index in troughs:
        deepest = index if curve[index] < curve[deepest] else deepest
        troughs[count] = index
        count += curve[index] < _HIGHEST_THRESHOLD
    if count == 0:
        troughs[0] = deepest
    return max(count, 1)


@kernel
def _share_out(curve: Floats, troughs: Ints, levels: Ints, shares: Floats) -> None:
    """Split each threshold's prior among the troughs under it, favouring the shorter periods.

    A trough's level is the number of thresholds that it is not under. The split changes only
    at a level, so the hundred thresholds collapse into a few runs.
    """
    deepest = 0
    for trough in range(len(troughs)):
        height = curve[troughs[trough]]
        level = int(min(max(height * _N_THRESHOLDS - 1, 0.0), _N_THRESHOLDS))
        while level < _N_THRESHOLDS and height >= _THRESHOLDS[level + 1]:
            level += 1
        levels[trough], shares[trough] = level, 0.0
        if height < curve[troughs[deepest]]:
            deepest = trough

    level = levels[deepest]
    while level < _N_THRESHOLDS:
        under, following = 0, _N_THRESHOLDS
        for trough in range(len(troughs)):
            under += levels[trough] <= level
            following = min(following, levels[trough] if levels[trough] > level else following)
        prior = _PRIOR_BELOW[following] - _PRIOR_BELOW[level]
        weight = prior * (1 - _BOLTZMANN[1]) / (1 - _BOLTZMANN[under])
        rank = 0
        for trough in range(len(troughs)):
            is_under = levels[trough] <= level
            shares[trough] += weight * _BOLTZMANN[rank] * is_under
            rank += is_under
        level = following
    shares[deepest] += _NO_TROUGH_SHARE * _PRIOR_BELOW[levels[deepest]]
