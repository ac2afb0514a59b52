"""Centred frames, a hop apart, laid out for the vector lanes.

A span of frames is cut into four strands, one per lane. Step s of a kernel then works on frame s
of every strand, and each frame is a run of consecutive vectors.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earwitness.audio import Samples
from earwitness.features.kernels.jit import Floats, kernel
from earwitness.features.kernels.lanes import LANES, empty_lanes

HOP = 256
LONG_FRAME = 2048
HOPS_PER_FRAME = LONG_FRAME // HOP
SPAN_FRAMES = 4096  # about a minute: working memory does not grow beyond this


class Span(NamedTuple):
    """``n_frames`` frames from ``first``. The long frame of step s starts at ``s * HOP``."""

    first: int
    n_frames: int
    strands: Floats

    @property
    def steps(self) -> int:
        return -(-self.n_frames // LANES)

    def in_order(self, by_step: NDArray[Any]) -> NDArray[Any]:
        """A kernel's output, from shape (steps, n, LANES) to (frames, n)."""
        return by_step.transpose(2, 0, 1).reshape(-1, by_step.shape[1])[: self.n_frames]


def frame_count(samples: Samples) -> int:
    return 1 + len(samples) // HOP


def spans(samples: Samples) -> Iterator[Span]:
    for first in range(0, frame_count(samples), SPAN_FRAMES):
        yield span_at(samples, first)


def span_at(samples: Samples, first: int) -> Span:
    n_frames = min(SPAN_FRAMES, frame_count(samples) - first)
    steps = -(-n_frames // LANES)
    strands = empty_lanes((steps - 1) * HOP + LONG_FRAME)
    _interleave(samples, first * HOP - LONG_FRAME // 2, steps * HOP, strands)
    return Span(first, n_frames, strands)


@kernel
def _interleave(samples: Samples, start: int, strand_length: int, strands: Floats) -> None:
    for n in range(len(strands)):
        for lane in range(LANES):
            at = start + lane * strand_length + n
            strands[n, lane] = samples[np.uint64(at)] if 0 <= at < len(samples) else 0.0
