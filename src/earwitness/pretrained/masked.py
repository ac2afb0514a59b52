"""Words that a masked language model would put in the place of another."""

from earwitness.base.errors import InputError
from earwitness.pretrained.devices import choose_device, choose_dtype
from earwitness.pretrained.loading import load_part, load_weights

DEFAULT_MODEL = "FacebookAI/roberta-base"


class MaskedModel:
    """A model such as BERT or RoBERTa, from a hub id or a folder."""

    def __init__(self, model: str = DEFAULT_MODEL, *, device: str | None = None) -> None:
        self._device = choose_device(device)
        self._tokenizer = load_part("AutoTokenizer", model)
        if self._tokenizer.mask_token is None:
            raise InputError(f"{model} has no mask token; give a model such as {DEFAULT_MODEL}")
        self._network = load_weights(
            "AutoModelForMaskedLM",
            model,
            device=self._device,
            dtype=choose_dtype("float32", self._device),
        )

    def alternatives(self, before: str, word: str, after: str, *, count: int) -> list[str]:
        """The ``count`` likeliest tokens for the place of ``word``, the likeliest first.

        The model also reads the unmasked text, so that it offers words of like meaning and not
        just any that fit (Qiang et al., 2020, arXiv 1907.06226).
        """
        import torch

        tokenizer = self._tokenizer
        before, after = (part.replace(tokenizer.mask_token, "") for part in (before, after))
        tokens = tokenizer(
            before + word + after, before + tokenizer.mask_token + after, return_tensors="pt"
        ).to(self._device)
        with torch.inference_mode():
            logits = self._network(**tokens).logits[tokens["input_ids"] == tokenizer.mask_token_id]
        return [tokenizer.decode(token).strip() for token in logits[0].topk(count).indices.tolist()]
