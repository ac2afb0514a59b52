"""Small random encoders, and recordings to give them."""

import torch
import transformers

from earwitness.audio import load_audio

_WAV2VEC = {
    "hidden_size": 64,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "conv_dim": [16] * 7,
    "num_conv_pos_embeddings": 16,
}
_WHISPER = {
    "d_model": 64,
    "encoder_layers": 2,
    "decoder_layers": 1,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 4,
    "encoder_ffn_dim": 64,
    "decoder_ffn_dim": 64,
}


def tiny_model(family="wav2vec2", kind=transformers.AutoModel, **changes):
    torch.manual_seed(0)
    sizes = _WHISPER if family == "whisper" else _WAV2VEC
    return kind.from_config(transformers.AutoConfig.for_model(family, **sizes | changes)).eval()


def recorded(samples):
    return load_audio(samples, sample_rate=16_000)
