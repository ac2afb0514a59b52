"""How each family of audio language models differs from the rest."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from earwitness.audio import SAMPLE_RATE
from earwitness.base.errors import BackendError

_VISION = ("torchvision", "PIL")


def _one_window_s(processor: Any) -> float:
    return float(processor.feature_extractor.n_samples / SAMPLE_RATE)


@dataclass(frozen=True, slots=True, kw_only=True)
class Family:
    """A kind of audio language model.

    Attributes
    ----------
    model_class : str
        The class of transformers that answers in text.
    needs : tuple of str
        Modules that its processor imports, even for audio alone.
    longest_s : callable
        From the processor, the seconds of one recording that are heard; ``None`` for all of it.
    most_recordings : int, optional
        How many recordings the processor takes in one conversation.
    ignores_padding : bool
        False if a short recording sounds different to the encoder when batched with a longer one.
    speech_adapter : str, optional
        The subfolder of the adapter without which the model does not understand audio.
    placeholder_in_text : bool
        True if some checkpoints have a text-only chat template, and the caller marks the audio.
    """

    name: str
    model_class: str
    needs: tuple[str, ...] = ()
    longest_s: Callable[[Any], float | None] = lambda processor: None
    most_recordings: int | None = None
    ignores_padding: bool = True
    speech_adapter: str | None = None
    placeholder_in_text: bool = False


VOXTRAL = Family(
    name="Voxtral",
    model_class="VoxtralForConditionalGeneration",
    needs=("mistral_common", "soundfile"),
)
_QWEN2_5_OMNI = Family(
    name="Qwen2.5-Omni",
    model_class="Qwen2_5OmniThinkerForConditionalGeneration",
    needs=_VISION,
    longest_s=_one_window_s,
)
_QWEN3_OMNI = Family(
    name="Qwen3-Omni",
    model_class="Qwen3OmniMoeThinkerForConditionalGeneration",
    needs=_VISION,
    ignores_padding=False,
)

FAMILIES = {
    "qwen2_audio": Family(
        name="Qwen2-Audio",
        model_class="Qwen2AudioForConditionalGeneration",
        longest_s=_one_window_s,
    ),
    "qwen2_5_omni": _QWEN2_5_OMNI,
    "qwen2_5_omni_thinker": _QWEN2_5_OMNI,
    "qwen3_omni_moe": _QWEN3_OMNI,
    "qwen3_omni_moe_thinker": _QWEN3_OMNI,
    "phi4_multimodal": Family(
        name="Phi-4-multimodal",
        model_class="Phi4MultimodalForCausalLM",
        needs=_VISION,
        ignores_padding=False,
        speech_adapter="speech-lora",
    ),
    "gemma3n": Family(
        name="Gemma 3n",
        model_class="Gemma3nForConditionalGeneration",
        needs=(*_VISION, "timm"),
        longest_s=lambda processor: 30.0,
        ignores_padding=False,
    ),
    "granite_speech": Family(
        name="Granite Speech",
        model_class="GraniteSpeechForConditionalGeneration",
        needs=("torchaudio", "peft"),
        ignores_padding=False,
        placeholder_in_text=True,
    ),
    "audioflamingo3": Family(
        name="Audio Flamingo 3",
        model_class="AudioFlamingo3ForConditionalGeneration",
        longest_s=lambda processor: float(processor.max_audio_len),
        most_recordings=1,
    ),
    "voxtral": VOXTRAL,
}
"""By the ``model_type`` in a checkpoint's configuration."""


def text_model_class(source: str, config: Mapping[str, Any]) -> str:
    """The class for a checkpoint of none of the families, which must be a text model."""
    from transformers.models.auto import modeling_auto

    kind = config.get("model_type")
    if kind == "whisper":
        advice = f"it only transcribes, so use cascade/{source}+<text model>"
    elif kind == "phi4mm":
        advice = "this revision needs remote code; download revision refs/pr/70 and give its folder"
    elif kind in modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES:
        return "AutoModelForSeq2SeqLM"
    elif kind in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        if kind not in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES or config.get("is_decoder"):
            return "AutoModelForCausalLM"
        advice = "it encodes text and writes none; choose a language model"
    else:
        advice = "if vLLM serves it, use openai/<name> with --base-url"
    raise BackendError(f'cannot run {source}, a model of type "{kind}": {advice}')
