"""Piper's VITS voices. With both noise scales at 0 they draw nothing at random."""

import json
from functools import lru_cache
from pathlib import Path

import numpy as np
from piper import PiperConfig, PiperVoice, SynthesisConfig

from earwitness.audio import Samples
from earwitness.synthesis.engines.session import open_session
from earwitness.synthesis.voice import Voice

_BETWEEN_SENTENCES_S = 0.2


def speak(text: str, voice: Voice, *, model: str, config: str) -> tuple[Samples, int]:
    loaded = _load(model, config)
    settings = SynthesisConfig(
        speaker_id=_speaker_id(voice.speaker, loaded.config),
        length_scale=loaded.config.length_scale / voice.rate,
        noise_scale=0,
        noise_w_scale=0,
        normalize_audio=False,
    )
    sample_rate = loaded.config.sample_rate
    pause = np.zeros(round(_BETWEEN_SENTENCES_S * sample_rate), np.float32)
    sentences = [chunk.audio_float_array for chunk in loaded.synthesize(text, settings)]
    parts = [part for sentence in sentences for part in (pause, sentence)]
    return np.concatenate(parts[1:] or [pause]), sample_rate


@lru_cache(maxsize=4)
def _load(model: str, config: str) -> PiperVoice:
    try:
        settings = PiperConfig.from_dict(json.loads(Path(config).read_bytes()))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{config} is not the configuration of a Piper voice") from error
    return PiperVoice(session=open_session(model), config=settings)


def _speaker_id(speaker: str | None, config: PiperConfig) -> int | None:
    if speaker is None:
        return None
    if speaker in config.speaker_id_map:
        return config.speaker_id_map[speaker]
    if speaker.isdecimal() and int(speaker) < config.num_speakers:
        return int(speaker)
    raise ValueError(
        f'it has no speaker "{speaker}"; expected a name, or 0 to {config.num_speakers - 1}'
    )
