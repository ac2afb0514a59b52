"""The encoder inside a published checkpoint: its names in transformers, and its size."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from torch import Tensor

from earwitness.detectors.networks.renaming import Rules

# Names that are already transformers' pass through.
ENCODER_RULES: Rules = (
    (r"^(mask_emb|masked_spec_embed|label_embs_concat|quantizer|project_q|final_proj)", None),
    (r"(conv_layers\.\d)\.0\.", r"\1.conv."),
    (r"(conv_layers\.\d)\.2\.(1\.)?", r"\1.layer_norm."),
    (r"^layer_norm", "feature_projection.layer_norm"),
    (r"^post_extract_proj", "feature_projection.projection"),
    (r"pos_conv\.0\.", "pos_conv_embed.conv."),
    (r"weight_g$", "parametrizations.weight.original0"),
    (r"weight_v$", "parametrizations.weight.original1"),
    (r"\.self_attn_layer_norm\.", ".layer_norm."),
    (r"\.self_attn\.", ".attention."),
    (r"\.fc1\.", ".feed_forward.intermediate_dense."),
    (r"\.fc2\.", ".feed_forward.output_dense."),
    (r"\.relative_attention_bias\.", ".rel_attn_embed."),
    (r"\.grep_linear\.", ".gru_rel_pos_linear."),
    (r"\.grep_a$", ".gru_rel_pos_const"),
)

_FIRST_WEIGHT = re.compile(r"(.*)feature_extractor\.conv_layers\.0\.(?:0|conv)\.weight")


def encoder_prefixes(keys: Iterable[str]) -> list[str]:
    """Where the encoders are among these names. SONAR's for the residual comes last."""
    found = (match[1] for key in keys if (match := _FIRST_WEIGHT.fullmatch(key)))
    return sorted(found, key=lambda prefix: "noise" in prefix)


def infer_settings(weights: Mapping[str, Tensor]) -> dict[str, Any]:
    """The configuration of an encoder with these renamed weights. A missing one is a `KeyError`.

    HuBERT's layers are those of wav2vec 2.0. What shapes do not show is as in every public size.
    """
    convolutions = [weights[f"feature_extractor.conv_layers.{i}.conv.weight"] for i in range(7)]
    inner, width = weights["encoder.layers.0.feed_forward.intermediate_dense.weight"].shape
    _, group, taps = weights["encoder.pos_conv_embed.conv.parametrizations.weight.original1"].shape
    is_large = "feature_extractor.conv_layers.1.layer_norm.weight" in weights
    is_wavlm = "encoder.layers.0.attention.rel_attn_embed.weight" in weights
    return {
        "model_type": "wavlm" if is_wavlm else "wav2vec2",
        "conv_dim": [weight.shape[0] for weight in convolutions],
        "conv_bias": "feature_extractor.conv_layers.0.conv.bias" in weights,
        "feat_extract_norm": "layer" if is_large else "group",
        "do_stable_layer_norm": is_large,
        "hidden_size": width,
        "intermediate_size": inner,
        "num_hidden_layers": sum(key.endswith(".final_layer_norm.weight") for key in weights),
        "num_attention_heads": 12 if width == 768 else min(16, width // 16),
        "num_conv_pos_embeddings": taps,
        "num_conv_pos_embedding_groups": width // group,
        "layerdrop": 0.0,
    }
