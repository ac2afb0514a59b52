"""Natural language inference: does one text follow from another, or contradict it?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from earwitness.base.errors import InputError
from earwitness.pretrained.devices import choose_device, choose_dtype
from earwitness.pretrained.loading import load_part, load_weights
from earwitness.pretrained.texts import token_batches

DEFAULT_MODEL = "facebook/bart-large-mnli"


@dataclass(frozen=True, slots=True, kw_only=True)
class Inference:
    """Probabilities that sum to 1.

    A two-class model cannot tell contradiction from neutrality: all that is not entailment is
    then ``neutral``, and ``contradiction`` is ``None``.
    """

    entailment: float
    neutral: float
    contradiction: float | None


class NliModel:
    """A sequence classifier, from a hub id or a folder, whose labels include entailment."""

    def __init__(
        self, model: str = DEFAULT_MODEL, *, device: str | None = None, batch_size: int = 16
    ) -> None:
        self.model = model
        self._batch_size = batch_size
        self._device = choose_device(device)
        config = load_part("AutoConfig", model)
        self._entailment, self._contradiction = _label_places(config.id2label, model)
        config.use_cache = False
        self._tokenizer = load_part("AutoTokenizer", model)
        self._classifier = load_weights(
            "AutoModelForSequenceClassification",
            model,
            config=config,
            device=self._device,
            dtype=choose_dtype("float32", self._device),
        )

    def probabilities(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        """One inference for each (premise, hypothesis), in order. Equal pairs cost one pass."""
        import torch

        found: dict[tuple[str, str], Inference] = {}
        for batch, tokens in token_batches(self._tokenizer, pairs, size=self._batch_size):
            with torch.inference_mode():
                logits = self._classifier(**tokens.to(self._device)).logits
            found |= dict(zip(batch, map(self._read, logits.softmax(dim=-1).tolist()), strict=True))
        return [found[pair] for pair in pairs]

    def _read(self, shares: list[float]) -> Inference:
        named = (self._entailment, self._contradiction)
        return Inference(
            entailment=shares[self._entailment],
            neutral=sum(share for place, share in enumerate(shares) if place not in named),
            contradiction=None if self._contradiction is None else shares[self._contradiction],
        )


def _label_places(labels: Mapping[int, str], model: str) -> tuple[int, int | None]:
    """Where the logits of entailment and of contradiction are. Models order them differently."""
    entailment, contradiction = (
        next((int(place) for place, name in labels.items() if name.lower().startswith(stem)), None)
        for stem in ("entail", "contradict")
    )
    if entailment is None or len(labels) < 2:
        raise InputError(
            f"{model} has the labels {', '.join(labels.values())}; give an NLI model, "
            f'whose id2label names "entailment" and its alternatives, such as {DEFAULT_MODEL}'
        )
    return entailment, contradiction
