"""The pYIN pitch track, with the scores of only one span in memory."""

import numpy as np

from earwitness.audio import Samples
from earwitness.features.kernels import viterbi
from earwitness.features.kernels.band import WIDTH
from earwitness.features.kernels.blocks import Description
from earwitness.features.kernels.candidates import BINS_PER_OCTAVE, LOWEST_HZ, Candidates
from earwitness.features.kernels.framing import frame_count, spans
from earwitness.features.native.jit import Floats

_STATE_HZ = np.concatenate(
    [LOWEST_HZ * 2 ** (np.arange(WIDTH) / BINS_PER_OCTAVE), np.full(WIDTH, np.nan)]
)


def best_track(by_span: list[Candidates]) -> Floats:
    """Hertz per frame, and NaN where unvoiced.

    The forward pass keeps only the scores that each span begins from. The backward pass computes
    the rest again, so the path is exact.
    """
    starts: list[Floats | None] = [None]
    for candidates in by_span[:-1]:
        starts.append(viterbi.forward(candidates, starts[-1])[-viterbi.ROW :].copy())
    parts, after = [], -1
    for candidates, before in zip(by_span[::-1], starts[::-1], strict=True):
        parts.append(viterbi.backward(viterbi.forward(candidates, before), after))
        after = int(parts[-1][0])
    return _STATE_HZ[np.concatenate(parts[::-1])]


def pitch_track(samples: Samples) -> Floats:
    """Hertz per frame, and NaN where unvoiced."""
    description = Description(frame_count(samples))
    for span in spans(np.require(samples, np.float32, ["C", "A"])):
        description.add(span)
    return best_track(description.candidates)
