"""A voice: an engine, one of its speakers, and how that speaker talks."""

from dataclasses import KW_ONLY, dataclass, fields
from typing import Literal, Self, TypeAlias

import msgspec

from earwitness.base.errors import InputError

Engine: TypeAlias = Literal["piper", "espeak", "kokoro"]

_SETTINGS = {
    "piper": ("rate", "speaker"),
    "espeak": ("rate", "pitch"),
    "kokoro": ("rate", "language", "model"),
}
_EXAMPLES = "piper/en_US-john-medium, espeak/en-us+f3,pitch=60 or kokoro/af_heart"


@dataclass(frozen=True, slots=True)
class Voice:
    """Who speaks. ``str(voice)`` gives the form that `parse` reads.

    Attributes
    ----------
    name
        Piper: a voice of ``rhasspy/piper-voices``, or an ``.onnx`` file. espeak-ng: a language
        or accent, and optionally ``+variant``. Kokoro: a voice of the model, or a ``.bin`` file.
    rate
        From 0.5 to 2 times the usual pace.
    pitch
        espeak-ng's base pitch, from 0 to 99. The usual one is 50.
    speaker
        The number or name of a speaker, for a Piper voice that has several.
    language, model
        For Kokoro: the espeak-ng language of the text, and the model's hub id or folder.

    Examples
    --------
    >>> str(Voice.parse("espeak/fi+f2, pitch=60, rate=1"))
    'espeak/fi+f2,pitch=60'
    """

    engine: Engine
    name: str
    _: KW_ONLY
    rate: float = 1.0
    pitch: int | None = None
    speaker: str | None = None
    language: str | None = None
    model: str | None = None

    def __post_init__(self) -> None:
        if self.engine not in _SETTINGS or not self.name:
            raise InputError(f'"{self}" is not a voice; expected one like {_EXAMPLES}')
        if unknown := self._chosen().keys() - _SETTINGS[self.engine]:
            raise _no_such_setting(self.engine, min(unknown))
        if not 0.5 <= self.rate <= 2:
            raise InputError(f"the rate of {self} is out of range; expected 0.5 to 2")
        if self.pitch is not None and not 0 <= self.pitch <= 99:
            raise InputError(f"the pitch of {self} is out of range; expected 0 to 99")

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read ``engine/name``, followed by any ``,setting=value``."""
        head, *settings = (part.strip() for part in text.split(","))
        engine, _, name = head.partition("/")
        if engine not in _SETTINGS:
            raise InputError(f'"{text}" is not a voice; expected one like {_EXAMPLES}')
        values = {"engine": engine, "name": name}
        for setting in settings:
            key, _, values[key] = setting.partition("=")
            if key not in _SETTINGS[engine]:
                raise _no_such_setting(engine, key)
        try:
            return msgspec.convert(values, cls, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f'"{text}" is not a voice: {error}') from error

    def __str__(self) -> str:
        settings = "".join(f",{key}={value}" for key, value in self._chosen().items())
        return f"{self.engine}/{self.name}{settings}"

    def _chosen(self) -> dict[str, object]:
        return {
            field.name: getattr(self, field.name)
            for field in fields(self)
            if field.kw_only and getattr(self, field.name) != field.default
        }


def _no_such_setting(engine: str, key: str) -> InputError:
    return InputError(f'{engine} has no setting "{key}"; it has {", ".join(_SETTINGS[engine])}')
