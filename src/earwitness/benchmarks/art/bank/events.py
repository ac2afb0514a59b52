"""One bark, ring or sneeze, cut from a clip that may hold several."""

import numpy as np
from numpy.typing import NDArray

from earwitness.audio import SAMPLE_RATE, Samples

_FRAME = SAMPLE_RATE // 100
_EDGE_DB, _BURST_DB, _DIP_DB = -22, -7, -16
# In frames. The margin takes the fades, which would otherwise blunt the attack.
_BRIDGED, _LONGEST, _MARGIN = 10, 250, 5


def runs(mask: NDArray[np.bool_], *, bridged: int) -> list[tuple[int, int]]:
    """The start and stop of each stretch that is true, but for gaps of up to ``bridged``.

    >>> runs(np.array([1, 0, 1, 0, 0, 1], bool), bridged=1)
    [(0, 3), (5, 6)]
    """
    places = np.flatnonzero(mask)
    stretches = np.split(places, np.flatnonzero(np.diff(places) > bridged + 1) + 1)
    return [(int(one[0]), int(one[-1]) + 1) for one in stretches if one.size]


def single_event(samples: Samples) -> Samples | None:
    """The loudest event, or ``None`` unless it has one onset, quiet around it, and is short."""
    padded = np.pad(samples, (_MARGIN * _FRAME, _MARGIN * _FRAME + -len(samples) % _FRAME))
    power = np.square(padded, dtype=np.float64).reshape(-1, _FRAME).mean(axis=1)
    power = np.convolve(power, np.ones(3), "same")
    level_db = 10 * np.log10(power / power.max() + 1e-12)
    start, stop = next(
        (start, stop)
        for start, stop in runs(level_db > _EDGE_DB, bridged=_BRIDGED)
        if start <= power.argmax() < stop
    )
    inside = level_db[start:stop]
    bursts = sum(inside[a:b].max() > _BURST_DB for a, b in runs(inside > _DIP_DB, bridged=3))
    if bursts > 1 or stop - start > _LONGEST:
        return None
    return padded[max(0, start - _MARGIN) * _FRAME : (stop + _MARGIN) * _FRAME]
