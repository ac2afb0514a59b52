"""The authors' names for their weights, and ours."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from torch import Tensor

# Every rule is applied in turn. A replacement of None drops a weight that affects no output.
Rules: TypeAlias = Sequence[tuple[str, str | Callable[[re.Match[str]], str] | None]]


def rename(weights: Mapping[str, Tensor], rules: Rules) -> dict[str, Tensor]:
    renamed = {}
    for key, weight in weights.items():
        for pattern, replacement in rules:
            if replacement is not None:
                key = re.sub(pattern, replacement, key)
            elif re.search(pattern, key):
                break
        else:
            renamed[key] = weight
    return renamed


def _branch(rest: str) -> Callable[[re.Match[str]], str]:
    return lambda match: f"graph.branches.{int(match[1]) - 1}.{rest}"


_BLOCK: Rules = (
    (r"\.0\.conv1\.", ".first."),
    (r"\.0\.bn2\.", ".norm."),
    (r"\.0\.conv2\.", ".second."),
    (r"\.0\.conv_downsample\.", ".shortcut."),
)
_RESIDUAL: Rules = (
    (r"^encoder\.\d\.0\.bn1\.", None),
    *_BLOCK,
    (r"^encoder\.(?=\d)", "encoder.blocks."),
    (r"^first_bn\.", "encoder.norm."),
)
_GRAPH: Rules = (
    (r"^pos_S$", "graph.spectral_positions"),
    (r"^GAT_layer_S", "graph.spectral"),
    (r"^GAT_layer_T", "graph.temporal"),
    (r"^pool_S\.proj", "graph.spectral_pool.gate"),
    (r"^pool_T\.proj", "graph.temporal_pool.gate"),
    (r"^master(\d)$", _branch("master")),
    (r"^HtrgGAT_layer_ST(\d)1", _branch("first")),
    (r"^HtrgGAT_layer_ST(\d)2", _branch("second")),
    (r"^pool_hS(\d)\.proj", _branch("spectral_pool.gate")),
    (r"^pool_hT(\d)\.proj", _branch("temporal_pool.gate")),
    (r"\.proj_type1\.", ".from_temporal."),
    (r"\.proj_type2\.", ".from_spectral."),
    (r"\.(att_proj|att_weight|proj_with_att|proj_without_att)M", r".master_attention.\1"),
    (r"(?<!attention)\.(?=att_|proj_with)", ".attention."),
    (r"\.att_proj\.", ".edge."),
    (r"\.proj_with_att\.", ".heard."),
    (r"\.proj_without_att\.", ".own."),
    (r"\.att_weight(11)?$", ".scorers.0"),
    (r"\.att_weight12$", ".scorers.1"),
    (r"\.att_weight22$", ".scorers.2"),
    (r"\.bn\.", ".norm."),
    (r"^out_layer\.", "classifier."),
)
_AASIST: Rules = (*_RESIDUAL, *_GRAPH)

BACK_END_RULES: dict[str, Rules] = {
    "aasist": _AASIST,
    "aasist-l": _AASIST,
    "clad": (
        (r"^encoder\.out_layer\.", None),
        (r"^encoder\.", ""),
        (r"^fc\.", "out_layer."),
        *_AASIST,
    ),
}
