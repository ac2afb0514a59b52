"""Loading a checkpoint together with what turns requests into its input."""

from typing import Any

import torch

from earwitness.alm.local.families import FAMILIES, VOXTRAL, Family, text_model_class
from earwitness.alm.local.prompts import AudioPrompts, Seq2SeqPrompts, TextPrompts, VoxtralPrompts
from earwitness.base.extras import require
from earwitness.pretrained.loading import load_adapter, load_part, load_weights, read_config


def load_checkpoint(
    source: str, *, device: torch.device, dtype: torch.dtype
) -> tuple[Any, TextPrompts]:
    """The transformers model in a hub repository or folder, and its prompts."""
    config = read_config(source)
    if family := FAMILIES.get(str(config.get("model_type"))):
        return _load_audio_model(source, family, device=device, dtype=dtype)
    model_class = text_model_class(source, config)
    tokenizer = load_part("AutoTokenizer", source)
    network = load_weights(model_class, source, device=device, dtype=dtype)
    if not network.config.is_encoder_decoder:
        return network, TextPrompts(tokenizer)
    start_token_id = network.generation_config.decoder_start_token_id
    return network, Seq2SeqPrompts(tokenizer, start_token_id=start_token_id)


def _load_audio_model(
    source: str, family: Family, *, device: torch.device, dtype: torch.dtype
) -> tuple[Any, AudioPrompts]:
    require("families", *family.needs, purpose=family.name)
    processor = load_part("AutoProcessor", source)
    prompts = (VoxtralPrompts if family is VOXTRAL else AudioPrompts)(processor, family)
    network = load_weights(family.model_class, source, device=device, dtype=dtype)
    if family.speech_adapter:
        load_adapter(network, source, name="speech", subfolder=family.speech_adapter)
    return network, prompts
