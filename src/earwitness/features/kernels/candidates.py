"""pYIN's first stage (Mauch and Dixon, 2014): how probable each pitch is, frame by frame."""

import math
from typing import NamedTuple

import numpy as np

from earwitness.audio import SAMPLE_RATE
from earwitness.features.kernels.yin import N_PERIODS, SHORTEST_PERIOD
from earwitness.features.native.jit import Floats, Ints, kernel
from earwitness.features.native.lanes import LANES, lanes_below, load, minimum, skip, splat

LOWEST_HZ = 50.0
BINS_PER_OCTAVE = 120
N_PITCHES = 3 * BINS_PER_OCTAVE + 1
LISTS = 3 * (N_PERIODS + 1)  # integers of working memory

_MOST_TROUGHS = N_PERIODS // 2 + 1
_N_THRESHOLDS = 100
_THRESHOLDS = np.linspace(0, 1, _N_THRESHOLDS + 1)
# The distribution function of the prior over thresholds, Beta(2, 18).
_PRIOR_BELOW = 1 - (1 - _THRESHOLDS) ** 18 * (1 + 18 * _THRESHOLDS)
_HIGHEST_THRESHOLD = float(_THRESHOLDS[np.argmax(_PRIOR_BELOW == 1)])
_BOLTZMANN = np.exp(-2.0 * np.arange(N_PERIODS))
_NO_TROUGH_SHARE = 0.01
# Turning one voiced frame unvoiced costs two switches at most, or (0.01 / 0.99) ** 2. A pitch that
# is less probable than its unvoiced twin by more than that is on no best path.
_HOPELESS_RATIO = 1e-4
_HUGE = 1e300


class Candidates(NamedTuple):
    """Frame f's possible ``pitches`` lie from ``bounds[2 * f]`` up to ``bounds[2 * f + 1]``.

    ``voiced`` has the probability of each, and ``unvoiced[f]`` that of any one unvoiced state.
    """

    bounds: Ints
    unvoiced: Floats
    pitches: Ints
    voiced: Floats

    def trimmed(self, used: int) -> "Candidates":
        """Without the room that was not needed."""
        pitches, voiced = self.pitches[:used].copy(), self.voiced[:used].copy()
        return Candidates(self.bounds, self.unvoiced, pitches, voiced)


def room_for(n_frames: int) -> Candidates:
    most = n_frames * _MOST_TROUGHS
    bounds, pitches = np.empty(2 * n_frames, np.int64), np.empty(most, np.int64)
    return Candidates(bounds, np.empty(n_frames), pitches, np.empty(most))


@kernel
def find(
    curves: Floats,
    step: int,
    steps: int,
    n_lanes: int,
    lists: Ints,
    spare: Floats,
    found: tuple[Ints, Floats, Ints, Floats],
    used: int,
) -> int:
    """Add one step's frames to the `Candidates`, and return how many entries are then in use."""
    bounds, unvoiced, pitches, voiced = found
    troughs, levels = skip(lists, N_PERIODS + 1), skip(lists, 2 * (N_PERIODS + 1))
    n_marks = _mark_troughs(curves, lists)
    for lane in range(n_lanes):
        curve, frame, count = skip(curves, lane), lane * steps + step, 0
        for mark in range(n_marks):
            troughs[count] = lists[mark] >> LANES
            count += lists[mark] >> lane & 1
        _share_out(curve, troughs, count, levels, spare)
        end = used
        for trough in range(count):
            pitch = _pitch(curve, troughs[trough])
            if spare[trough] != 0 and pitch < N_PITCHES:
                # Two troughs in one bin do not add up: the longer period replaces the shorter.
                end += end == used or pitches[end - 1] != pitch
                pitches[end - 1], voiced[end - 1] = pitch, spare[trough]
        total = 0.0
        for index in range(used, end):
            total += voiced[index]
        unvoiced[frame], bounds[2 * frame] = max(1 - total, 0.0) / N_PITCHES, used
        for index in range(used, end):
            pitches[used], voiced[used] = pitches[index], voiced[index]
            used += voiced[index] >= unvoiced[frame] * _HOPELESS_RATIO
        bounds[2 * frame + 1] = used
    return used


@kernel
def _mark_troughs(curves: Floats, marks: Ints) -> int:
    """List the troughs under a threshold that has any prior, and always the deepest.

    A mark is a place on the curves, followed by a bit for each lane that has such a trough there.
    """
    deepest = splat(_HUGE)
    for at in range(1, N_PERIODS + 1):
        height = load(curves, at)
        deepest = minimum(deepest, height + (1.0 - (height < load(curves, at - 1))) * _HUGE)
    count, falls = 0, lanes_below(load(curves, 1), load(curves, 0))
    for at in range(1, N_PERIODS + 1):
        height = load(curves, at)
        matters = lanes_below(height, splat(_HIGHEST_THRESHOLD)) | ~lanes_below(deepest, height)
        falls_on = lanes_below(load(curves, at + 1), height)
        lanes, falls = falls & ~falls_on & matters, falls_on
        marks[count] = at << LANES | lanes
        count += lanes != 0
    return count


@kernel
def _pitch(curve: Floats, at: int) -> int:
    """The bin of a trough, whose period is refined by a parabola."""
    before, after = curve[(at - 1) * LANES], curve[(at + 1) * LANES]
    bend, slope = after + before - 2 * curve[at * LANES], (after - before) / 2
    period = SHORTEST_PERIOD + at - 1 - (slope / bend if abs(slope) < abs(bend) else 0.0)
    return int(np.rint(BINS_PER_OCTAVE * math.log2(SAMPLE_RATE / period / LOWEST_HZ)))


@kernel
def _share_out(curve: Floats, troughs: Ints, count: int, levels: Ints, shares: Floats) -> None:
    """Split each threshold's prior among the troughs under it, favouring the shorter periods.

    A trough's level is the number of thresholds that it is not under. The split changes only
    at a level, so the hundred thresholds collapse into a few runs.
    """
    if count == 0:
        return
    prior_below, boltzmann = skip(_PRIOR_BELOW, 0), skip(_BOLTZMANN, 0)
    deepest, lowest = 0, _HUGE
    for trough in range(count):
        height = curve[troughs[trough] * LANES]
        level = int(min(max(height * _N_THRESHOLDS - 0.5, 0.0), _N_THRESHOLDS - 1))
        levels[trough], shares[trough] = level + (height >= _THRESHOLDS[level + 1]), 0.0
        if height < lowest:
            deepest, lowest = trough, height

    level = levels[deepest]
    while level < _N_THRESHOLDS:
        under, following = 0, _N_THRESHOLDS
        for trough in range(count):
            under += levels[trough] <= level
            following = min(following, levels[trough] if levels[trough] > level else following)
        prior = prior_below[following] - prior_below[level]
        weight = prior * (1 - boltzmann[1]) / (1 - boltzmann[under])
        rank = 0
        for trough in range(count):
            is_under = levels[trough] <= level
            shares[trough] += weight * boltzmann[rank] * is_under
            rank += is_under
        level = following
    shares[deepest] += _NO_TROUGH_SHARE * prior_below[levels[deepest]]
