"""Decoding, resampling and writing audio."""

from earwitness.audio.decode import AudioSource, load_audio
from earwitness.audio.recording import SAMPLE_RATE, Origin, Recording, Samples
from earwitness.audio.wav import wav_bytes

__all__ = [
    "SAMPLE_RATE",
    "AudioSource",
    "Origin",
    "Recording",
    "Samples",
    "load_audio",
    "wav_bytes",
]
