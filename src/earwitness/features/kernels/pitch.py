"""The pYIN pitch track, in memory that does not grow with the recording."""

import numpy as np

from earwitness.audio import Samples
from earwitness.features.kernels import viterbi
from earwitness.features.kernels.candidates import (
    BINS_PER_OCTAVE,
    LOWEST_HZ,
    N_PITCHES,
    find_candidates,
)
from earwitness.features.kernels.framing import Span, frame_count, span_at, spans
from earwitness.features.kernels.jit import Floats
from earwitness.features.kernels.yin import normalised_differences

_STATE_HZ = np.concatenate(
    [LOWEST_HZ * 2 ** (np.arange(N_PITCHES) / BINS_PER_OCTAVE), np.full(N_PITCHES, np.nan)]
)


class PitchTracker:
    """Takes a recording's spans in order, and then gives its pitch track.

    Of each span but the last, only the scores that it began from are kept. The backward pass
    computes the rest again, so the path is exact.
    """

    def __init__(self, samples: Samples) -> None:
        self._samples = samples
        self._checkpoints: list[tuple[int, Floats | None]] = []
        self._scores: Floats | None = None

    def advance(self, span: Span) -> None:
        before = None if self._scores is None else self._scores[-1].copy()
        self._checkpoints.append((span.first, before))
        self._scores = _score(span, before)

    def finish(self) -> Floats:
        """Hertz per frame, and NaN where unvoiced."""
        states, after = np.empty(frame_count(self._samples), np.int64), -1
        for first, before in reversed(self._checkpoints):
            scores, self._scores = self._scores, None
            if scores is None:
                scores = _score(span_at(self._samples, first), before)
            viterbi.backward(scores, after, states[first:])
            after = int(states[first])
        return _STATE_HZ[states]


def pitch_track(samples: Samples) -> Floats:
    """Hertz per frame, and NaN where unvoiced."""
    tracker = PitchTracker(samples)
    for span in spans(samples):
        tracker.advance(span)
    return tracker.finish()


def _score(span: Span, before: Floats | None) -> Floats:
    return viterbi.forward(find_candidates(normalised_differences(span), span.n_frames), before)
