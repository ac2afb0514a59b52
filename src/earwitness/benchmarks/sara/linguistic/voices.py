"""Two accents and two genders, from whichever engine is at hand."""

from importlib.util import find_spec
from typing import Literal, TypeAlias

from earwitness.synthesis import Voice
from earwitness.synthesis.files import sources

Engine: TypeAlias = Literal["auto", "kokoro", "piper", "espeak"]

VOICES: tuple[str, ...] = ("us-female", "us-male", "gb-female", "gb-male")

_SPEAKERS = {
    "kokoro": ("kokoro/af_heart", "kokoro/am_adam", "kokoro/bf_lily", "kokoro/bm_george"),
    "piper": (
        "piper/en_US-ljspeech-medium",
        "piper/en_US-john-medium",
        "piper/en_GB-cori-high",
        "espeak/en-gb",
    ),
    "espeak": ("espeak/en-us+f3", "espeak/en-us", "espeak/en-gb+f3", "espeak/en-gb"),
}


def speakers(engine: Engine) -> dict[str, str]:
    """Who speaks each of `VOICES`. ``engine`` is not ``auto``."""
    return dict(zip(VOICES, _SPEAKERS[engine], strict=True))


def installed_engine() -> Engine:
    """Kokoro, as in the paper, if its four voices have been downloaded, and otherwise Piper."""
    if find_spec("huggingface_hub") is None:
        return "piper"
    from huggingface_hub import try_to_load_from_cache

    styles = (sources(Voice.parse(name))["style"] for name in _SPEAKERS["kokoro"])
    found = (isinstance(style, tuple) and try_to_load_from_cache(*style) for style in styles)
    return "kokoro" if all(isinstance(path, str) for path in found) else "piper"
