"""Text to speech, with Piper, espeak-ng or Kokoro (extra ``tts``)."""

from earwitness.synthesis.synthesizer import Synthesizer
from earwitness.synthesis.voice import Voice

__all__ = ["Synthesizer", "Voice"]
