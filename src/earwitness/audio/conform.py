"""Any PCM to mono float32 at 16 kHz, a block at a time."""

from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from earwitness.audio.recording import RESAMPLER, SAMPLE_RATE, Origin, Recording, Samples
from earwitness.base.errors import AudioError

_LOWEST_RATE, _HIGHEST_RATE = 1_000, 768_000
# Floats scaled like 32-bit integers are still audio; anything larger is misread bytes.
_LARGEST_SAMPLE = 2.0**32


class Conformer:
    """Averages the channels and resamples as librosa does, without holding the original whole."""

    def __init__(self) -> None:
        self._blocks: list[Samples] = []
        self._first_format: tuple[int, int] | None = None
        self._rate = SAMPLE_RATE
        self._resampler: Any = None
        self._taken = self._given = 0

    def add(self, block: NDArray[Any], sample_rate: int) -> None:
        """Take the next samples, of shape (channels, n). The rate may change between blocks."""
        if not _LOWEST_RATE <= sample_rate <= _HIGHEST_RATE or sample_rate % 1:
            raise AudioError(
                f"a sample rate of {sample_rate} Hz is not a whole number "
                f"from {_LOWEST_RATE:,} to {_HIGHEST_RATE:,}"
            )
        if block.size == 0:
            return
        self._first_format = self._first_format or (int(sample_rate), len(block))
        if sample_rate != self._rate:
            self._drain()
            self._rate = int(sample_rate)
            if sample_rate != SAMPLE_RATE:
                self._resampler = soxr.ResampleStream(self._rate, SAMPLE_RATE, 1, quality="HQ")
        scaled = _to_float32(block)
        mono = scaled[0] if len(scaled) == 1 else scaled.mean(axis=0)
        if self._resampler is not None:
            self._taken += len(mono)
            mono = self._resampler.resample_chunk(np.ascontiguousarray(mono))
            self._given += len(mono)
        self._blocks.append(mono)

    def finish(self, *, container: str | None, codec: str | None, lossy: bool) -> Recording:
        if self._first_format is None:
            raise AudioError("the audio is empty: it has no samples")
        self._drain()
        rate, channels = self._first_format
        resampler = None if rate == SAMPLE_RATE else RESAMPLER
        origin = Origin(container, codec, lossy, rate, channels, resampler)
        return Recording(np.concatenate(self._blocks), origin)

    def _drain(self) -> None:
        if self._resampler is None:
            return
        tail = self._resampler.resample_chunk(np.empty(0, np.float32), last=True)
        # soxr rounds the length and librosa takes its ceiling, which can add a frame.
        missing = int(np.ceil(self._taken * (SAMPLE_RATE / self._rate))) - self._given
        self._blocks.append(np.pad(tail, (0, max(0, missing - len(tail))))[:missing])
        self._resampler = None
        self._taken = self._given = 0


def _to_float32(block: NDArray[Any]) -> Samples:
    if block.dtype.kind == "f":
        peak = float(np.abs(block).max())
        if not np.isfinite(peak):
            raise AudioError("the audio holds NaN or infinite samples")
        if peak > _LARGEST_SAMPLE:
            raise AudioError(f"the audio is damaged: a sample is {peak:.2g} times full scale")
        return block.astype(np.float32, copy=False)
    scaled = block.astype(np.float32)
    scaled *= 2.0 ** (1 - 8 * block.itemsize)
    if block.dtype.kind == "u":
        scaled -= 1
    return scaled
