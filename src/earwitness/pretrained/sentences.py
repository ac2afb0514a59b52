"""Sentence embeddings: the mean of an encoder's token states, as in Sentence-BERT."""

from collections.abc import Sequence

from earwitness.pretrained.devices import choose_device, choose_dtype
from earwitness.pretrained.loading import load_part, load_weights
from earwitness.pretrained.texts import token_batches

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

_BATCH_SIZE = 64


class SentenceEncoder:
    """A mean-pooled encoder, from a hub id or a folder."""

    def __init__(self, model: str = DEFAULT_MODEL, *, device: str | None = None) -> None:
        self._device = choose_device(device)
        self._tokenizer = load_part("AutoTokenizer", model)
        self._encoder = load_weights(
            "AutoModel",
            model,
            device=self._device,
            dtype=choose_dtype("float32", self._device),
            unused=("pooler.",),
        )

    def cosines(self, reference: str, texts: Sequence[str]) -> list[float]:
        """The cosine between each text and ``reference``."""
        import torch

        vectors: dict[str, torch.Tensor] = {}
        for batch, tokens in token_batches(self._tokenizer, [reference, *texts], size=_BATCH_SIZE):
            with torch.inference_mode():
                states = self._encoder(**tokens.to(self._device)).last_hidden_state
            sums = (states * tokens["attention_mask"].unsqueeze(-1)).sum(dim=1)
            vectors |= dict(zip(batch, torch.nn.functional.normalize(sums), strict=True))
        return [float(vectors[text] @ vectors[reference]) for text in texts]
