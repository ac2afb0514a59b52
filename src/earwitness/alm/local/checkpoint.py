"""Loading a checkpoint together with what turns requests into its input."""

from pathlib import Path
from typing import Any

import msgspec
import torch

from earwitness.alm.local.families import FAMILIES, VOXTRAL, Family, text_model_class
from earwitness.alm.local.prompts import AudioPrompts, Seq2SeqPrompts, TextPrompts, VoxtralPrompts
from earwitness.base.errors import InputError
from earwitness.base.extras import require
from earwitness.base.files import read_json
from earwitness.pretrained.loading import load_adapter, load_part, load_weights, read_config

USER_ADAPTER = "user"
FINETUNED = "finetune.json"


class _Origin(msgspec.Struct):
    model: str


def split_adapter(source: str, adapter: str | None) -> tuple[str, str | None]:
    """The checkpoint and the adapter to load. A folder from ``finetune`` stands for both."""
    record = Path(source, FINETUNED)
    if not record.is_file():
        return source, adapter
    if adapter is not None:
        raise InputError(
            f"{source} is itself an adapter; leave out --adapter, or name a base model"
        )
    origin = read_json(record, _Origin, what="a record of fine-tuning", newest_version=1)
    base = origin.model.removeprefix("hf/")
    if Path(base).is_absolute() and not Path(base).is_dir():
        raise InputError(
            f"{source} is an adapter for {base}, which is gone; "
            "name that model where it is now, and give this folder as --adapter"
        )
    return base, source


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


def stop_tokens(network: Any, tokenizer: Any) -> list[int]:
    """The tokens that end a reply."""
    own = network.generation_config.eos_token_id
    return sorted({*(own if isinstance(own, list) else [own]), tokenizer.eos_token_id} - {None})


def context_length(network: Any) -> int | None:
    """How many tokens a prompt and its reply may have together, if the model says."""
    return getattr(network.config.get_text_config(decoder=True), "max_position_embeddings", None)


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
