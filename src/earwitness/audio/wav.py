"""The WAV payload that every model provider accepts."""

import io
import wave

import numpy as np

from earwitness.audio.recording import Samples


def wav_bytes(samples: Samples, *, sample_rate: int) -> bytes:
    """Mono 16-bit WAV with no metadata. Samples beyond full scale are clipped."""
    pcm = np.clip(np.rint(samples * 32768), -32768, 32767).astype("<i2")
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(2)
        file.setframerate(sample_rate)
        file.writeframes(pcm.tobytes())
    return buffer.getvalue()
