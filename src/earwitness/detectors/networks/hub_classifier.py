"""Any audio-classification model of transformers, read by the names of its labels."""

import re
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from earwitness.audio import SAMPLE_RATE
from earwitness.base.errors import InputError
from earwitness.corpora.labels import Label, label_word
from earwitness.detectors.catalogue import Scoring
from earwitness.detectors.networks.network import Output
from earwitness.pretrained import load_part, load_weights
from earwitness.pretrained.encoders import standardized

_MORE_WORDS: dict[str, Label] = {
    **dict.fromkeys(("ai", "aigenerated", "generated", "cloned", "tts"), "spoof"),
    **dict.fromkeys(("natural", "original"), "bonafide"),
}


def read_labels(names: Mapping[int, str], *, source: str) -> list[Label]:
    """The class of each output. Models disagree on the order, so it is never assumed."""
    ordered = [str(names[index]) for index in sorted(names)]
    words = [re.sub(r"[^a-z]|voice|speech|audio", "", name.casefold()) for name in ordered]
    labels = [label_word(word) or _MORE_WORDS.get(word) for word in words]
    if set(labels) != {"bonafide", "spoof"}:
        raise InputError(
            f"the labels of {source} ({', '.join(ordered[:5])}) do not say which is real and which "
            'is fake; in a copy of the model, set id2label in config.json to "bonafide" and "spoof"'
        )
    return [label for label in labels if label]


class HubClassifier(nn.Module):
    """Gives the `Output` of a `Network`. Several labels of one class pool their probability."""

    def __init__(self, source: str, *, name: str) -> None:
        super().__init__()
        self.architecture = Scoring(name=name, whole_clip=True, log_softmax=True)
        labels = read_labels(load_part("AutoConfig", source).id2label, source=source)
        self._outputs = [
            [index for index, label in enumerate(labels) if label == side]
            for side in ("spoof", "bonafide")
        ]
        self._extractor = load_part("AutoFeatureExtractor", source)
        if (rate := getattr(self._extractor, "sampling_rate", None)) != SAMPLE_RATE:
            raise InputError(f"{source} expects audio at {rate} Hz; choose a model for 16000 Hz")
        self.model = load_weights(
            "AutoModelForAudioClassification",
            source,
            device=torch.device("cpu"),
            dtype=torch.float32,
            unused=tuple(f"{base}.masked_spec_embed" for base in ("wav2vec2", "wavlm", "hubert")),
        )

    @property
    def has_gradient(self) -> bool:
        """Other extractors compute their spectrograms outside torch."""
        return type(self._extractor).__name__ == "Wav2Vec2FeatureExtractor"

    def forward(self, waveforms: Tensor) -> Output:
        if not self.has_gradient:
            clips = list(waveforms.cpu().numpy())
            inputs = self._extractor(clips, sampling_rate=SAMPLE_RATE, return_tensors="pt")
            logits = self.model(**inputs.to(waveforms.device)).logits
        elif self._extractor.do_normalize:
            logits = self.model(standardized(waveforms, eps=1e-7)).logits
        else:
            logits = self.model(waveforms).logits
        pooled = [logits[:, side].float().logsumexp(dim=1) for side in self._outputs]
        return Output(torch.stack(pooled, dim=1), embedding=logits)
