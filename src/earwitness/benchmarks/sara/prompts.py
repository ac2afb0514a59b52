"""What a model is asked. The paper's own prompts are not public."""

from typing import Any

from earwitness.alm import Audio, Request
from earwitness.benchmarks.sara.aspects import LABELS, Aspect, Mode, heading

_TASK = "Is this speech real (human) or fake (machine-made)?"
_GLOSSES: dict[Aspect, str] = {
    "prosody": "pitch, stress, rhythm",
    "disfluency": "fillers, pauses",
    "speed": "tempo",
    "speaking_style": "accent, articulation",
    "liveliness": "breath, emotion",
    "quality": "noise, artefacts",
}

LAYOUT = "\n".join(
    [
        *(f"{heading(aspect)}: {gloss}" for aspect, gloss in _GLOSSES.items()),
        "Verdict: real or fake",
    ]
)
PROMPTS: dict[Mode, str] = {
    "NON": f"{_TASK} Reply with one word: real or fake.",
    "RSN": f"{_TASK} Say what you hear, one sentence per heading:\n{LAYOUT}",
}
MAX_TOKENS: dict[Mode, int] = {"NON": 16, "RSN": 512}

# Probabilities are of the reply's first token, which many models capitalise.
SPELLINGS = (*LABELS, *(label.capitalize() for label in LABELS))


def request(audio: Audio, mode: Mode, *, max_tokens: int | None = None, **sampling: Any) -> Request:
    """The recording, then the prompt. ``sampling`` holds other fields of the `Request`."""
    return Request.of(
        audio,
        PROMPTS[mode],
        max_tokens=max_tokens or MAX_TOKENS[mode],
        choices=SPELLINGS if mode == "NON" else (),
        **sampling,
    )
