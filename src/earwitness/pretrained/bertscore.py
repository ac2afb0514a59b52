"""BERTScore (Zhang et al., ICLR 2020), without idf weights or baseline rescaling."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from earwitness.base.errors import InputError
from earwitness.pretrained.devices import choose_device, choose_dtype
from earwitness.pretrained.loading import load_part, load_weights, quiet_transformers

if TYPE_CHECKING:
    import torch

logger = logging.getLogger(__name__)

DEFAULT_MODEL = "FacebookAI/roberta-large"

# The layers that the authors of BERTScore tuned on WMT16, by the last part of the model's name.
PUBLISHED_LAYERS = {
    "roberta-large": 17,
    "roberta-base": 10,
    "bert-base-uncased": 9,
    "bert-base-multilingual-cased": 9,
    "distilbert-base-uncased": 5,
    "xlm-roberta-base": 9,
}

_PAIRS_IN_MEMORY = 256
_BATCH_SIZE = 32
_MAX_TOKENS = 512


class _Embedding(NamedTuple):
    vectors: torch.Tensor
    """Unit vectors, of shape (n_tokens, n_dimensions)."""
    is_word: torch.Tensor
    """False for the start and end tokens, which can be matched but are not averaged over."""


class BertScorer:
    """How alike two texts are, by greedy matching of their tokens' contextual embeddings.

    Parameters
    ----------
    model : str
        The hub id or folder of a text encoder.
    layer : int, optional
        The layer whose output is compared, counted from 1. The default is the published one.
    device : str, optional
        The default is the accelerator, if there is one.
    """

    def __init__(
        self, model: str = DEFAULT_MODEL, *, layer: int | None = None, device: str | None = None
    ) -> None:
        if layer is None:
            layer = PUBLISHED_LAYERS.get(model.rpartition("/")[2])
        if layer is None:
            raise InputError(
                f"BERTScore has no published layer for {model}; "
                f"name a layer, or use one of: {', '.join(PUBLISHED_LAYERS)}"
            )
        self.model = model
        self.layer = layer
        self._device = choose_device(device)
        config = load_part("AutoConfig", model)
        if not 1 <= layer <= config.num_hidden_layers:
            raise InputError(f"{model} has layers 1 to {config.num_hidden_layers}, not {layer}")
        config.num_hidden_layers = layer
        # RoBERTa spells a word differently at the start of a text; BERTScore adds the space.
        spacing = {"add_prefix_space": True} if config.model_type == "roberta" else {}
        self._tokenizer = load_part("AutoTokenizer", model, **spacing)
        self._encoder = load_weights(
            "AutoModel",
            model,
            config=config,
            device=self._device,
            dtype=choose_dtype("float32", self._device),
            unused=("pooler.",),
        )

    def f1(self, candidates: Sequence[str], references: Sequence[str]) -> list[float]:
        """The F1 of each candidate against its reference: 1 if they are equal, 0 if one is empty.

        A text is read up to the encoder's limit of tokens, and a warning counts the longer ones.
        """
        if len(candidates) != len(references):
            raise InputError(
                f"BERTScore needs one reference for each candidate; "
                f"found {len(references)} for {len(candidates)}"
            )
        pairs = [(c.strip(), r.strip()) for c, r in zip(candidates, references, strict=True)]
        scores = []
        too_long: set[str] = set()
        for start in range(0, len(pairs), _PAIRS_IN_MEMORY):
            chunk = pairs[start : start + _PAIRS_IN_MEMORY]
            embedded = self._embed({text for pair in chunk for text in pair}, too_long)
            scores += [_f1(embedded[c], embedded[r]) for c, r in chunk]
        if too_long:
            logger.warning("BERTScore read only the start of %d long texts", len(too_long))
        return scores

    def _embed(self, texts: set[str], too_long: set[str]) -> dict[str, _Embedding]:
        """Embed ``texts``, and add those that had to be cut to ``too_long``."""
        import torch

        limit = min(self._tokenizer.model_max_length, _MAX_TOKENS)
        by_length = sorted(texts, key=lambda text: (len(text), text))
        embedded = {}
        for start in range(0, len(by_length), _BATCH_SIZE):
            batch = by_length[start : start + _BATCH_SIZE]
            tokens = self._tokenizer(
                batch,
                padding=True,
                truncation=True,
                max_length=limit,
                return_special_tokens_mask=True,
                return_tensors="pt",
            )
            is_word = tokens.pop("special_tokens_mask") == 0
            present = tokens["attention_mask"] == 1
            with torch.inference_mode(), quiet_transformers():
                states = self._encoder(**tokens.to(self._device)).last_hidden_state
            vectors = torch.nn.functional.normalize(states, dim=-1).cpu()
            for row, text in enumerate(batch):
                embedded[text] = _Embedding(vectors[row, present[row]], is_word[row, present[row]])
                if tokens.encodings[row].overflowing:
                    too_long.add(text)
        return embedded


def _f1(candidate: _Embedding, reference: _Embedding) -> float:
    if not (candidate.is_word.any() and reference.is_word.any()):
        return 0.0
    similarity = candidate.vectors @ reference.vectors.T
    precision = similarity.amax(dim=1)[candidate.is_word].mean()
    recall = similarity.amax(dim=0)[reference.is_word].mean()
    return float(2 * precision * recall / (precision + recall))
