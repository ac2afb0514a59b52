"""Tiny random checkpoints of every family, made from the real classes and saved as published.

    model = load_model(f"hf/{qwen2_audio(folder)}")

Each builder fills a folder and returns it. Random weights prove the wiring and nothing more.
"""

import base64
import json

import torch
import transformers as hf
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

VOCABULARY = 400
TEXT = {
    "vocab_size": VOCABULARY,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "initializer_range": 0.2,
}
WHISPER = {"d_model": 16, "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 32}
ENCODER = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}


def qwen2_audio(folder):
    tokenizer = _tokenizer(
        audio_token="<|AUDIO|>", audio_bos_token="<|audio_bos|>", audio_eos_token="<|audio_eos|>"
    )
    config = hf.Qwen2AudioConfig(
        audio_config=WHISPER | {"num_mel_bins": 128, "initializer_range": 0.2},
        text_config=TEXT | {"model_type": "qwen2"},
        audio_token_index=tokenizer.audio_token_id,
    )
    hf.Qwen2AudioProcessor(_extractor(), tokenizer).save_pretrained(folder)
    return _save(hf.Qwen2AudioForConditionalGeneration, config, folder)


def audio_flamingo3(folder):
    tokenizer = _tokenizer(audio_token="<sound>")
    config = hf.AudioFlamingo3Config(
        audio_config=ENCODER | {"intermediate_size": 32},
        text_config=TEXT | {"model_type": "qwen2"},
        audio_token_id=tokenizer.audio_token_id,
    )
    hf.AudioFlamingo3Processor(
        _extractor(), tokenizer, chat_template=_template("<sound>"), max_audio_len=60
    ).save_pretrained(folder)
    return _save(hf.AudioFlamingo3ForConditionalGeneration, config, folder)


def qwen2_5_omni(folder):
    tokenizer = _omni_processor(hf.Qwen2_5OmniProcessor, folder, chunk_length=40)
    thinker = hf.Qwen2_5OmniThinkerConfig(
        audio_config=WHISPER | {"output_dim": 32},
        vision_config=_OMNI_VISION | {"fullatt_block_indexes": [0]},
        text_config=TEXT | _OMNI_ROPE,
        audio_token_index=tokenizer.audio_token_id,
        audio_start_token_id=tokenizer.audio_bos_token_id,
        audio_end_token_id=tokenizer.audio_eos_token_id,
        vision_start_token_id=tokenizer.vision_bos_token_id,
    )
    _save(hf.Qwen2_5OmniThinkerForConditionalGeneration, thinker, folder)
    return _as_speaking_model(hf.Qwen2_5OmniConfig(thinker_config=thinker.to_dict()), folder)


def qwen3_omni(folder):
    tokenizer = _omni_processor(hf.Qwen3OmniMoeProcessor, folder, chunk_length=30)
    experts = {"num_experts": 2, "num_experts_per_tok": 1, "moe_intermediate_size": 16}
    thinker = hf.Qwen3OmniMoeThinkerConfig(
        audio_config=WHISPER | {"output_dim": 32, "downsample_hidden_size": 8},
        vision_config=_OMNI_VISION | {"deepstack_visual_indexes": [0]},
        text_config=TEXT | _OMNI_ROPE | experts,
        audio_token_id=tokenizer.audio_token_id,
        audio_start_token_id=tokenizer.audio_bos_token_id,
        vision_start_token_id=tokenizer.vision_bos_token_id,
    )
    _save(hf.Qwen3OmniMoeThinkerForConditionalGeneration, thinker, folder)
    return _as_speaking_model(hf.Qwen3OmniMoeConfig(thinker_config=thinker.to_dict()), folder)


def phi4_multimodal(folder):
    tokenizer = _tokenizer(audio_token="<|audio|>", image_token="<|image|>")
    widths = ("ext_pw_out_channel", "depthwise_separable_out_channel", "nemo_conv_channels")
    config = hf.Phi4MultimodalConfig(
        **TEXT,
        audio_config=dict.fromkeys(("hidden_size", "intermediate_size", *widths), 16)
        | {"num_blocks": 1, "num_attention_heads": 2, "audio_token_id": tokenizer.audio_token_id},
        vision_config=ENCODER | {"intermediate_size": 16, "image_size": 28, "crop_size": 28},
        bos_token_id=None,
        eos_token_id=tokenizer.eos_token_id,
        pad_token_id=tokenizer.pad_token_id,
    )
    hf.Phi4MultimodalProcessor(
        hf.Phi4MultimodalImageProcessor(),
        hf.Phi4MultimodalFeatureExtractor(),
        tokenizer,
        chat_template=_template("<|audio|>"),
    ).save_pretrained(folder)
    _save(hf.Phi4MultimodalForCausalLM, config, folder)
    lora(hf.Phi4MultimodalForCausalLM.from_pretrained(folder), folder / "speech-lora", seed=7)
    return folder


def gemma3n(folder):
    tokenizer = _tokenizer(
        **{f"{name}_token": f"<{name}>" for name in ("boi", "boa", "eoi", "image", "eoa", "audio")}
    )
    ids = {
        f"{name}_token_id": getattr(tokenizer, f"{name}_token_id")
        for name in ("boi", "boa", "eoi", "image", "eoa", "audio")
    }
    config = hf.Gemma3nConfig(
        text_config=TEXT
        | {"head_dim": 16, "num_hidden_layers": 2, "num_kv_shared_layers": 0, "laurel_rank": 4}
        | {"layer_types": ["sliding_attention", "full_attention"], "eos_token_id": None}
        | {"vocab_size_per_layer_input": ids["eoi_token_id"], "hidden_size_per_layer_input": 8}
        | {"activation_sparsity_pattern": [0.0, 0.0]},
        vision_config={"architecture": "test_resnet", "hidden_size": 16, "vocab_size": 2}
        | {"vocab_offset": ids["eoi_token_id"]},
        audio_config={"hidden_size": 16, "conf_num_attention_heads": 2, "conf_num_hidden_layers": 1}
        | {"sscp_conv_channel_size": [4, 4], "vocab_offset": ids["eoa_token_id"]}
        | {"vocab_size": VOCABULARY - ids["eoa_token_id"]},
        **ids,
    )
    hf.Gemma3nProcessor(
        hf.Gemma3nAudioFeatureExtractor(),
        hf.SiglipImageProcessor(),
        tokenizer,
        chat_template=_template("<audio>"),
    ).save_pretrained(folder)
    return _save(hf.Gemma3nForConditionalGeneration, config, folder)


def granite_speech(folder):
    """As published: a text-only template on the tokenizer, and a LoRA beside the weights."""
    tokenizer = _tokenizer(audio_token="<|audio|>")
    tokenizer.chat_template = TEXT_TEMPLATE
    config = hf.GraniteSpeechConfig(
        text_config=TEXT | {"model_type": "granite"},
        encoder_config={"num_layers": 2, "hidden_dim": 16, "num_heads": 2, "dim_head": 8},
        projector_config=ENCODER
        | {"model_type": "blip_2_qformer", "intermediate_size": 32, "encoder_hidden_size": 16},
        audio_token_index=tokenizer.audio_token_id,
    )
    processor = hf.GraniteSpeechProcessor(hf.GraniteSpeechFeatureExtractor(), tokenizer)
    processor.save_pretrained(folder)
    _save(hf.GraniteSpeechForConditionalGeneration, config, folder)
    return lora(hf.GraniteSpeechForConditionalGeneration.from_pretrained(folder), folder, seed=7)


def voxtral(folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tekken.json").write_text(json.dumps(_tekken()))
    config = hf.VoxtralConfig(
        audio_config=ENCODER | {"intermediate_size": 64},
        text_config=TEXT | {"model_type": "llama", "head_dim": 16},
        audio_token_id=24,
    )
    extractor = _extractor()
    extractor.processor_class = "VoxtralProcessor"
    extractor.save_pretrained(folder)
    return _save(hf.VoxtralForConditionalGeneration, config, folder)


def text_model(folder, **config):
    tokenizer = _tokenizer()
    tokenizer.chat_template = TEXT_TEMPLATE
    tokenizer.save_pretrained(folder)
    return _save(hf.LlamaForCausalLM, hf.LlamaConfig(**TEXT, eos_token_id=None, **config), folder)


def whisper(folder):
    """An English-only Whisper, for recordings of up to 30 s."""
    tokenizer = _tokenizer()
    hf.WhisperProcessor(_extractor(), tokenizer).save_pretrained(folder)
    config = hf.WhisperConfig(
        **WHISPER,
        **{name.replace("en", "de", 1): n for name, n in WHISPER.items() if "encoder" in name},
        vocab_size=VOCABULARY,
        num_mel_bins=128,
        max_target_positions=8,
        begin_suppress_tokens=None,
        bos_token_id=None,
        pad_token_id=tokenizer.pad_token_id,
        eos_token_id=tokenizer.eos_token_id,
        decoder_start_token_id=tokenizer.convert_tokens_to_ids("<|im_start|>"),
    )
    return _save(hf.WhisperForConditionalGeneration, config, folder)


def lora(model, folder, *, seed=0, **options):
    """Save a random adapter for the attention of ``model``'s language model."""
    torch.manual_seed(seed)
    config = LoraConfig(r=2, target_modules=["o_proj"], init_lora_weights=False, **options)
    get_peft_model(model, config).save_pretrained(folder, save_embedding_layers=False)
    return folder


BUILDERS = {
    "qwen2_audio": qwen2_audio,
    "qwen2_5_omni": qwen2_5_omni,
    "qwen3_omni_moe": qwen3_omni,
    "phi4_multimodal": phi4_multimodal,
    "gemma3n": gemma3n,
    "granite_speech": granite_speech,
    "audioflamingo3": audio_flamingo3,
    "voxtral": voxtral,
}

_OPEN = "{% for m in messages %}<|im_start|>{{ m.role + '\n' }}"
_CLOSE = "<|im_end|>{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
TEXT_TEMPLATE = _OPEN + "{{ '' + m.content }}" + _CLOSE

_OMNI_ROPE = {"rope_parameters": {"rope_type": "default", "mrope_section": [2, 3, 3]}}
_OMNI_VISION = {
    "depth": 1,
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_heads": 2,
    "out_hidden_size": 32,
}


def _template(audio):
    part = "{% if p.type == 'audio' %}" + audio + "{% else %}{{ p.text }}{% endif %}"
    return _OPEN + "{% for p in m.content %}" + part + "{% endfor %}" + _CLOSE


def _tokenizer(**special):
    """Bytes, and the tokens " A" to " D", so that each option letter has two spellings."""
    merges = [("Ġ", letter) for letter in "ABCD"]
    tokens = [*sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, merges)]
    tokens += ["<pad>", "<|im_start|>", "<|im_end|>", *special.values()]
    backend = Tokenizer(models.BPE({token: i for i, token in enumerate(tokens)}, merges))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens(["<|im_start|>"])
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        pad_token="<pad>",
        eos_token="<|im_end|>",
        extra_special_tokens=special,
    )


def _tekken():
    from mistral_common.tokens.tokenizers.tekken import Tekkenizer

    names = {token["rank"]: token["token_str"] for token in Tekkenizer.DEPRECATED_SPECIAL_TOKENS}
    names |= {24: "[AUDIO]", 25: "[BEGIN_AUDIO]", 34: "[TRANSCRIBE]"}
    pieces = [bytes([byte]) for byte in range(256)] + [b" A", b" B", b" C", b" D"]
    specials = VOCABULARY - len(pieces)
    return {
        "config": {
            "pattern": r" ?\S+|\s+",
            "default_vocab_size": VOCABULARY,
            "default_num_special_tokens": specials,
            "version": "v7",
        },
        "vocab": [
            {"rank": rank, "token_bytes": base64.b64encode(piece).decode(), "token_str": None}
            for rank, piece in enumerate(pieces)
        ],
        "special_tokens": [
            {"rank": rank, "token_str": names.get(rank, f"<SPECIAL_{rank}>"), "is_control": True}
            for rank in range(specials)
        ],
        "audio": {
            "sampling_rate": 16_000,
            "frame_rate": 12.5,
            "chunk_length_s": 30.0,
            "audio_encoding_config": {"num_mel_bins": 128, "hop_length": 160, "window_size": 400},
        },
    }


def _extractor(**options):
    return hf.WhisperFeatureExtractor(feature_size=128, **options)


def _omni_processor(processor_class, folder, *, chunk_length):
    names = ("audio", "image", "video", "vision_bos", "vision_eos", "audio_bos", "audio_eos")
    tokenizer = _tokenizer(**{f"{name}_token": f"<|{name}|>" for name in names})
    processor_class(
        hf.Qwen2VLImageProcessor(),
        hf.Qwen2VLVideoProcessor(),
        _extractor(chunk_length=chunk_length),
        tokenizer,
        chat_template=_template("<|audio_bos|><|audio|><|audio_eos|>"),
    ).save_pretrained(folder)
    return tokenizer


def _as_speaking_model(config, folder):
    """Published Omni checkpoints hold the thinker as one part of a model that also speaks."""
    path = folder / "model.safetensors"
    weights = {f"thinker.{k.removeprefix('thinker.')}": v for k, v in load_file(path).items()}
    save_file(weights | {"talker.codec_head.weight": torch.zeros(2, 2)}, path)
    config.save_pretrained(folder)
    return folder


def _save(model_class, config, folder):
    torch.manual_seed(0)
    model = model_class(config)
    # At the usual small scale, or at zero, hardly any of the audio would reach the logits.
    for weight in model.parameters():
        if weight.ndim > 1:
            torch.nn.init.normal_(weight, std=weight[0].numel() ** -0.5)
    model.save_pretrained(folder)
    return folder
