"""A decoded recording, in the one form that the rest of the package works on."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16_000
RESAMPLER = "soxr_hq"

Samples: TypeAlias = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Origin:
    """What the audio really was before decoding, whatever its file name says.

    ``container`` and ``codec`` are FFmpeg's names, and ``None`` for an array. ``resampler`` is
    ``None`` where the audio was at 16 kHz already.
    """

    container: str | None
    codec: str | None
    lossy: bool
    sample_rate: int
    channels: int
    resampler: str | None


@dataclass(frozen=True, slots=True, weakref_slot=True, eq=False)
class Recording:
    """Mono float32 samples at 16 kHz, full scale 1, with their origin."""

    samples: Samples
    origin: Origin

    @property
    def sample_rate(self) -> int:
        return SAMPLE_RATE

    @property
    def duration_s(self) -> float:
        return len(self.samples) / SAMPLE_RATE
