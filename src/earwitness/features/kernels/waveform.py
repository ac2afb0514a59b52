"""Level and zero crossings per frame, from sums that eight overlapping frames share."""

import math

import numpy as np

from earwitness.audio import Samples
from earwitness.features.kernels.framing import HOP, HOPS_PER_FRAME, LONG_FRAME, frame_count
from earwitness.features.kernels.jit import Floats, finite_kernel

# A sample this close to zero counts as positive.
_NEGATIVE = np.float32(-1e-10)


def rms_and_zcr(samples: Samples) -> tuple[Floats, Floats]:
    rms, zcr = np.empty((2, frame_count(samples)))
    _fill(samples, rms, zcr)
    return rms, zcr


@finite_kernel
def _fill(samples: Samples, rms: Floats, zcr: Floats) -> None:
    # Per hop of the padded signal: energy, crossings inside it, and the crossing into it.
    sums = np.zeros((len(rms) + HOPS_PER_FRAME, 3))
    for index in range((len(samples) + HOP - 1) // HOP):
        hop = samples[index * HOP : (index + 1) * HOP]
        energy, crossings = 0.0, 0
        for n in range(len(hop)):
            energy += np.float64(hop[n]) ** 2
        for n in range(len(hop) - 1):
            crossings += (hop[n] < _NEGATIVE) != (hop[n + 1] < _NEGATIVE)
        padded = index + HOPS_PER_FRAME // 2
        sums[padded, 0] = energy
        sums[padded, 1] = crossings
        if index:
            sums[padded, 2] = (samples[index * HOP - 1] < _NEGATIVE) != (hop[0] < _NEGATIVE)
    for frame in range(len(rms)):
        energy, count = 0.0, -sums[frame, 2]
        for padded in range(frame, frame + HOPS_PER_FRAME):
            energy += sums[padded, 0]
            count += sums[padded, 1] + sums[padded, 2]
        rms[frame] = math.sqrt(energy / LONG_FRAME)
        zcr[frame] = count / LONG_FRAME
