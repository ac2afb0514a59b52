"""For every pitch at once, the best pitch to have come from.

A move of d bins costs log(36 - |d|). That is concave, so a higher pitch never prefers a lower
source. It is enough to find the best source for a post between every 16 pitches: the pitches
between two posts choose among the sources between theirs.

The cost bends by more than 3e-4 between a post and its nearest pitch, so a post may miss its best
source by less than that, and the result is still exact. Scores are therefore rounded to a grid for
the posts, and the bits below the grid carry the source's place through a plain maximum.
"""

import numpy as np

from earwitness.features.native.jit import Floats, Ints, kernel
from earwitness.features.native.lanes import LANES, largest, load, maximum, skip, splat, store

REACH = 35
WIDTH = 368  # the pitches, rounded up to whole panels
MARGIN = REACH + 1  # unscored places either side of the sources
PADDED = WIDTH + 2 * MARGIN
WIDE = 2 * MARGIN  # where a move of 0 lies in LOG_WIDE
UNSCORED = -1e30

_PANEL = 4 * LANES
N_POSTS = WIDTH // _PANEL + 1
_GRID, _PLACE = 2.0**-16, 2.0**-23
_ROUNDER = 1.5 * 2**52 * _GRID  # a number whose last bit is one step of the grid


def _log_weights(reach: int, offset: float = 0.0) -> Floats:
    weights = MARGIN - np.abs(np.arange(-reach, reach) + offset)
    logs: Floats = np.log(weights, out=np.full(len(weights), UNSCORED), where=weights > 0)
    return logs


LOG_BAND, LOG_WIDE = _log_weights(MARGIN), _log_weights(WIDE)
_LOG_TO_POST: Floats = np.round(_log_weights(MARGIN, 0.5) / _GRID) * _GRID
_LOG_TO_POST += np.arange(2 * MARGIN) * _PLACE


@kernel
def best_sum(sources: Floats, weights: Floats) -> float:
    """The largest of the 72 sums of a source and its weight."""
    even = odd = splat(UNSCORED)
    for index in range(0, 2 * MARGIN // LANES, 2):
        even = maximum(even, load(sources, index) + load(weights, index))
        odd = maximum(odd, load(sources, index + 1) + load(weights, index + 1))
    return largest(maximum(even, odd))


@kernel
def pass_band(
    sources: Floats,
    top: float,
    floor: float,
    gain: float,
    rounded: Floats,
    posts: Ints,
    row: Floats,
) -> None:
    """Give each pitch its best move, or else ``floor``, plus ``gain``. Sources are near ``top``."""
    for index in range(PADDED // LANES):
        store(rounded, index, load(sources, index) + (_ROUNDER - top) - _ROUNDER)
    for post in range(N_POSTS):
        best = best_sum(skip(rounded, post * _PANEL), _LOG_TO_POST)
        posts[post] = post * _PANEL + (int(best / _PLACE) & 127)
    for panel in range(N_POSTS - 1):
        a = b = c = d = splat(floor)
        for source in range(posts[panel], posts[panel + 1] + 1):
            weights = skip(LOG_WIDE, WIDE + panel * _PANEL - (source - MARGIN))
            score = sources[source]
            a, b = maximum(a, load(weights, 0) + score), maximum(b, load(weights, 1) + score)
            c, d = maximum(c, load(weights, 2) + score), maximum(d, load(weights, 3) + score)
        store(row, 4 * panel, a + gain)
        store(row, 4 * panel + 1, b + gain)
        store(row, 4 * panel + 2, c + gain)
        store(row, 4 * panel + 3, d + gain)
