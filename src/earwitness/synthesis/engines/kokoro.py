"""Kokoro-82M in ONNX. A voice is a file of style vectors, one for each length of text."""

import json
import unicodedata
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from piper.phonemize_espeak import EspeakPhonemizer

from earwitness.audio import Samples
from earwitness.synthesis.engines.session import open_session
from earwitness.synthesis.voice import Voice

_SAMPLE_RATE, _STYLE_SIZE, _MOST_TOKENS = 24_000, 256, 509
# The first letter of a published voice's name, such as af_heart, gives its language.
_LANGUAGES = {"b": "en", "e": "es", "f": "fr", "h": "hi", "i": "it", "p": "pt-br"}

_session = lru_cache(maxsize=1)(open_session)
_phonemizer = cache(EspeakPhonemizer)


def speak(
    text: str, voice: Voice, *, model: str, tokenizer: str, style: str
) -> tuple[Samples, int]:
    styles = np.fromfile(style, "<f4")
    if not styles.size or styles.size % _STYLE_SIZE:
        raise ValueError(f"{style} is not a Kokoro voice: rows of {_STYLE_SIZE} float32 values")
    rows = styles.reshape(-1, 1, _STYLE_SIZE)
    vocabulary = json.loads(Path(tokenizer).read_bytes())["model"]["vocab"]
    stem = Path(voice.name).stem
    language = voice.language or _LANGUAGES.get(stem[0] if stem[2:3] == "_" else "", "en-us")
    parts = [np.zeros(0, np.float32)]
    for sentence in _phonemizer().phonemize(language, text):
        known = (
            _spelling(phoneme, vocabulary)
            for phoneme in unicodedata.normalize("NFC", "".join(sentence))
        )
        tokens = [token for spelling in known for token in spelling]
        if len(tokens) > _MOST_TOKENS:
            raise ValueError(f"a sentence has over {_MOST_TOKENS} phonemes; split it")
        inputs = {
            "input_ids": np.array([[0, *tokens, 0]], np.int64),
            "style": rows[min(len(tokens), len(rows) - 1)],
            "speed": np.array([voice.rate], np.float32),
        }
        parts.append(_session(model).run(None, inputs)[0].ravel())
    return np.concatenate(parts), _SAMPLE_RATE


def _spelling(phoneme: str, vocabulary: dict[str, int]) -> list[int]:
    """Its token, or those of its letter and marks, as far as the model has them."""
    symbols = phoneme if phoneme in vocabulary else unicodedata.normalize("NFD", phoneme)
    return [vocabulary[symbol] for symbol in symbols if symbol in vocabulary]
