import base64
import dataclasses
import io
import subprocess
import sys
import wave

import numpy as np
import pytest

from earwitness.alm import Audio, Request, Turn
from earwitness.base.errors import InputError
from tests.alm.signals import hum


def test_audio_is_encoded_once_as_16_bit_mono_wav():
    audio = hum(0.5)
    assert audio.wav_base64 is audio.wav_base64
    with wave.open(io.BytesIO(base64.b64decode(audio.wav_base64))) as file:
        assert file.getparams()[:4] == (1, 2, 16_000, 8_000)
        pcm = np.frombuffer(file.readframes(8_000), "<i2")
    np.testing.assert_allclose(pcm / 32768, audio.samples, atol=2**-16)


def test_a_request_has_no_room_for_a_label_or_a_file_name():
    fields = {f.name for kind in (Request, Turn, Audio) for f in dataclasses.fields(kind)}
    settings = {"max_tokens", "choices", "prefix", "temperature", "seed"}
    assert fields == {"turns", "role", "parts", "samples"} | settings


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Audio(np.zeros((2, 9), np.float32)), "one-dimensional float32"),
        (lambda: Audio(np.zeros(9, np.int16)), "one-dimensional float32"),
        (lambda: Audio(np.zeros(0, np.float32)), "at least one sample"),
        (lambda: Audio(np.array([np.nan], np.float32)), "finite"),
        (lambda: Turn("tool", ("x",)), 'role is "tool"'),
        (lambda: Turn("user", "text"), "a tuple"),
        (lambda: Turn("system", (hum(0.1),)), 'only a "user" turn'),
        (lambda: Request.of(np.zeros(9)), "a string or an Audio"),
        (lambda: Request((Turn("assistant", ("x",)),)), "end with a user turn"),
        (lambda: Request.of("x", max_tokens=0), "at least 1"),
        (lambda: Request.of("x", temperature=-1), "0 or more"),
    ],
)
def test_malformed_input_is_explained(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_importing_loads_no_torch_or_sdk():
    script = (
        "import sys, earwitness.alm, earwitness.pretrained;"
        "print({'torch', 'transformers', 'openai', 'google.genai'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
