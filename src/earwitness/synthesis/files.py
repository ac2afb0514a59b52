"""The files behind a voice, on disk or on the hub."""

import re
from pathlib import Path

from earwitness.base.errors import InputError
from earwitness.base.extras import require
from earwitness.pretrained.hub import explain, progress_on_terminal_only
from earwitness.synthesis.voice import Voice

_PIPER_VOICES = "rhasspy/piper-voices"
_KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
_PIPER_NAME = re.compile(r"(?P<locale>(?P<family>[a-z]+)_[A-Z]+)-(?P<name>\w+)-(?P<quality>\w+)")

Source = Path | tuple[str, str]


def sources(voice: Voice) -> dict[str, Source]:
    """Each file that the engine needs, by its role: a path, or a hub repository and a name."""
    if voice.engine == "piper":
        if voice.name.endswith(".onnx"):
            return {"model": _existing(voice.name), "config": _existing(f"{voice.name}.json")}
        if not (parts := _PIPER_NAME.fullmatch(voice.name)):
            raise InputError(
                f"{voice} is not a Piper voice; expected a name like en_US-john-medium, "
                "or an .onnx file"
            )
        model = "{family}/{locale}/{name}/{quality}/".format(**parts.groupdict()) + voice.name
        return {
            "config": (_PIPER_VOICES, f"{model}.onnx.json"),
            "model": (_PIPER_VOICES, f"{model}.onnx"),
        }
    if voice.engine == "kokoro":
        home = voice.model or _KOKORO

        def part(name: str) -> Source:
            return _existing(f"{home}/{name}") if Path(home).is_dir() else (home, name)

        is_file = voice.name.endswith(".bin")
        return {
            "style": _existing(voice.name) if is_file else part(f"voices/{voice.name}.bin"),
            "tokenizer": part("tokenizer.json"),
            "model": part("onnx/model.onnx"),
        }
    return {}


def fetch(source: Source) -> Path:
    """The file on this machine. One that was downloaded before costs no request."""
    if isinstance(source, Path):
        return source
    require("tts", "huggingface_hub", purpose="Downloading a voice")
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    repository, name = source
    try:
        if isinstance(cached := try_to_load_from_cache(repository, name), str):
            return Path(cached)
        with progress_on_terminal_only():
            return Path(hf_hub_download(repository, name))
    except errors.RemoteEntryNotFoundError as error:
        raise InputError(f"{repository} has no {name}; check the voice's name") from error
    except Exception as error:
        raise explain(error, source=f"{repository}/{name}", what="voice file") from error


def _existing(name: str) -> Path:
    if not (path := Path(name).expanduser()).is_file():
        raise InputError(f"there is no voice file {name}")
    return path.absolute()
