"""Any PCM to mono float32 at 16 kHz, a block at a time."""

from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from earwitness.audio.recording import RESAMPLER, SAMPLE_RATE, Origin, Recording, Samples
from earwitness.base.errors import AudioError, TooLongError
from earwitness.base.limits import HIGHEST_RATE_HZ, LONGEST_AUDIO_S, LOWEST_RATE_HZ, MOST_CHANNELS

# Floats scaled like 32-bit integers are still audio; anything larger is misread bytes.
_LARGEST_SAMPLE = 2.0**32


class Conformer:
    """Averages the channels and resamples as librosa does, without holding the original whole."""

    def __init__(self, longest_s: float = LONGEST_AUDIO_S) -> None:
        self._longest_s, self._duration_s = longest_s, 0.0
        self._samples = bytearray()  # grows in place, where joining blocks would hold all twice
        self._first_format: tuple[int, int] | None = None
        self._rate = SAMPLE_RATE
        self._resampler: Any = None
        self._taken = self._given = 0

    def add(self, block: NDArray[Any], sample_rate: int) -> None:
        """Take the next samples, of shape (channels, n). The rate may change between blocks."""
        if not LOWEST_RATE_HZ <= sample_rate <= HIGHEST_RATE_HZ or sample_rate % 1:
            raise AudioError(
                f"a sample rate of {sample_rate} Hz is not a whole number "
                f"from {LOWEST_RATE_HZ:,} to {HIGHEST_RATE_HZ:,}"
            )
        if block.size == 0:
            return
        check_channels(len(block))
        self._duration_s += block.shape[1] / sample_rate
        check_duration(self._duration_s, self._longest_s)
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
        self._keep(mono)

    def finish(self, *, container: str | None, codec: str | None, lossy: bool) -> Recording:
        if self._first_format is None:
            raise AudioError("the audio is empty: it has no samples")
        self._drain()
        rate, channels = self._first_format
        resampler = None if rate == SAMPLE_RATE else RESAMPLER
        origin = Origin(container, codec, lossy, rate, channels, resampler)
        return Recording(np.frombuffer(self._samples, np.float32), origin)

    def _keep(self, samples: Samples) -> None:
        self._samples += np.ascontiguousarray(samples).data

    def _drain(self) -> None:
        if self._resampler is None:
            return
        tail = self._resampler.resample_chunk(np.empty(0, np.float32), last=True)
        # soxr rounds the length and librosa takes its ceiling, which can add a frame.
        missing = int(np.ceil(self._taken * (SAMPLE_RATE / self._rate))) - self._given
        self._keep(np.pad(tail, (0, max(0, missing - len(tail))))[:missing])
        self._resampler = None
        self._taken = self._given = 0


def check_channels(channels: int) -> None:
    if channels > MOST_CHANNELS:
        raise AudioError(f"the audio has {channels} channels, and the limit is {MOST_CHANNELS}")


def check_duration(duration_s: float, longest_s: float) -> None:
    if duration_s > longest_s + 1e-6:
        unit, seconds = (
            ("h", 3600) if longest_s >= 3600 else ("min", 60) if longest_s >= 60 else ("s", 1)
        )
        raise TooLongError(
            f"the recording is longer than the limit of {longest_s / seconds:g} {unit}; "
            "cut it into parts"
        )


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
