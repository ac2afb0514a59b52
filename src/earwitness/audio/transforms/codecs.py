"""A round trip through a real codec, aligned with its input."""

import io
from dataclasses import dataclass, replace
from functools import cache

import av
import numpy as np
import soxr
from av.audio.stream import AudioStream

from earwitness.audio.decode import load_audio
from earwitness.audio.recording import SAMPLE_RATE, Samples
from earwitness.base.errors import BackendError, InputError

_LONGEST_DELAY = SAMPLE_RATE // 4


@dataclass(frozen=True, slots=True)
class _Codec:
    encoder: str
    container: str
    sample_rate: int
    usual_kbps: float
    allowed_kbps: tuple[float, ...]


_MP3_KBPS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_CODECS = {
    "mp3": _Codec("libmp3lame", "mp3", 16_000, 32, _MP3_KBPS),
    "aac": _Codec("aac", "adts", 16_000, 32, (16, 24, 32, 48, 64)),
    "opus": _Codec("libopus", "ogg", 16_000, 16, (6, 8, 12, 16, 24, 32, 48, 64)),
    "g711-alaw": _Codec("pcm_alaw", "wav", 8_000, 64, (64,)),
    "g711-mulaw": _Codec("pcm_mulaw", "wav", 8_000, 64, (64,)),
    "g722": _Codec("g722", "wav", 16_000, 64, (64,)),
    "g723.1": _Codec("g723_1", "wav", 8_000, 6.3, (6.3,)),
    "g726": _Codec("g726", "wav", 8_000, 32, (16, 24, 32, 40)),
}
CODECS = {name: codec.allowed_kbps for name, codec in _CODECS.items()}
"""The names of the codecs, each with its bit rates in kbit/s."""


def usual_kbps(codec: str) -> float:
    """The bit rate at which one of `CODECS` works unless told otherwise."""
    return _CODECS[codec].usual_kbps


def transcode(
    samples: Samples, *, codec: str, kbps: float | None = None, at_48_khz: bool = False
) -> Samples:
    """Encode and decode with one of `CODECS`. The result has the input's length and timing.

    Samples beyond full scale are clipped. The telephone codecs but G.722 work at 8 kHz. MP3, AAC
    and Opus can work ``at_48_khz``, as they do on phones and the web.
    """
    if codec not in _CODECS:
        raise InputError(f'the codec is "{codec}"; expected one of {", ".join(CODECS)}')
    chosen = _CODECS[codec]
    kbps = chosen.usual_kbps if kbps is None else kbps
    if kbps not in chosen.allowed_kbps:
        rates = ", ".join(f"{rate:g}" for rate in chosen.allowed_kbps)
        raise InputError(f"{codec} has no rate of {kbps:g} kbit/s; expected one of {rates}")
    if at_48_khz:
        if chosen.container == "wav" or (codec == "mp3" and kbps < 32):
            raise InputError(f"{codec} at {kbps:g} kbit/s cannot work at 48 kHz")
        chosen = replace(chosen, sample_rate=48_000)
    delay = _delay(chosen, kbps)
    return _round_trip(samples, chosen, kbps)[delay : delay + len(samples)]


@cache
def _delay(codec: _Codec, kbps: float) -> int:
    """Measured, because how much of it FFmpeg removes itself varies with its version.

    The probe is a gliding vowel, since speech codecs do not keep the phase of a plain sweep.
    """
    from scipy.signal import correlate

    phase = 2 * np.pi * np.cumsum(np.linspace(90, 220, SAMPLE_RATE // 2)) / SAMPLE_RATE
    harmonics = np.cos(np.outer(phase, np.arange(2, 15))).mean(axis=1)
    probe = (0.4 * np.hanning(len(phase)) * harmonics).astype(np.float32)
    heard = _round_trip(probe, codec, kbps)[: len(probe) + _LONGEST_DELAY]
    return int(correlate(heard, probe, mode="valid").argmax())


def _round_trip(samples: Samples, codec: _Codec, kbps: float) -> Samples:
    padded = np.pad(samples, (0, _LONGEST_DELAY))
    if codec.sample_rate != SAMPLE_RATE:
        padded = soxr.resample(padded, SAMPLE_RATE, codec.sample_rate, quality="HQ")
    frame = av.AudioFrame.from_ndarray(
        np.clip(padded, -1, 1)[np.newaxis], format="flt", layout="mono"
    )
    frame.sample_rate, frame.pts = codec.sample_rate, 0
    if codec.encoder not in av.codecs_available:
        raise BackendError(f"this FFmpeg has no {codec.encoder}; install PyAV's own wheel")
    buffer = io.BytesIO()
    with av.open(buffer, "w", format=codec.container) as file:
        stream: AudioStream = file.add_stream(  # type: ignore[assignment]
            codec.encoder, rate=codec.sample_rate, layout="mono", bit_rate=round(kbps * 1000)
        )
        file.mux(stream.encode(frame) + stream.encode(None))
    return load_audio(buffer.getvalue()).samples
