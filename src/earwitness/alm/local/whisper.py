"""Speech to text with Whisper, for recordings of any length."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Sequence

from earwitness.alm.local.batches import BATCH_SIZE, Failure, free_memory, in_batches
from earwitness.alm.protocol import Audio
from earwitness.audio import SAMPLE_RATE
from earwitness.base.errors import BackendError
from earwitness.pretrained import choose_device, choose_dtype, load_part, load_weights
from earwitness.pretrained.loading import read_config, revision

_REMEMBERED = 100_000


class Transcriber:
    """Transcribes each distinct recording once, in the language that is spoken. Thread-safe."""

    def __init__(
        self,
        source: str,
        *,
        device: str | None = None,
        dtype: str | None = None,
        batch_size: int = BATCH_SIZE,
    ) -> None:
        self._device = choose_device(device)
        self._dtype = choose_dtype(dtype, self._device)
        kind = read_config(source).get("model_type")
        if kind != "whisper":
            raise BackendError(
                f'{source} is a model of type "{kind}"; '
                "transcribing needs a Whisper model, such as openai/whisper-small"
            )
        self._processor = load_part("WhisperProcessor", source)
        self._network = load_weights(
            "WhisperForConditionalGeneration", source, device=self._device, dtype=self._dtype
        )
        self.settings = {
            "model": source,
            "revision": revision(source),
            "dtype": str(self._dtype).removeprefix("torch."),
        }
        self._batch_size = batch_size
        self._known: OrderedDict[bytes, str] = OrderedDict()
        self._lock = threading.Lock()

    def transcribe(self, recordings: Sequence[Audio]) -> list[str | Failure]:
        """The words of each recording, or why there are none."""
        keys = [hashlib.sha256(audio.samples.tobytes()).digest() for audio in recordings]
        with self._lock:
            if self._network is None:
                raise BackendError(f"{self.settings['model']}: the model has been closed")
            new = {
                k: audio for k, audio in zip(keys, recordings, strict=True) if k not in self._known
            }
            results = in_batches(
                self._run, list(new.values()), batch_size=self._batch_size, kind=self._is_long
            )
            fresh = dict(zip(new, results, strict=True))
            transcripts = [fresh[key] if key in fresh else self._known[key] for key in keys]
            self._known.update({key: text for key, text in fresh.items() if isinstance(text, str)})
            while len(self._known) > _REMEMBERED:
                self._known.popitem(last=False)
        return transcripts

    def close(self) -> None:
        with self._lock:
            self._network = None
        free_memory()

    def _is_long(self, audio: Audio) -> bool:
        return bool(len(audio.samples) > self._processor.feature_extractor.n_samples)

    def _run(self, recordings: Sequence[Audio]) -> list[str]:
        # Beyond one window, Whisper moves along the recording by the timestamps that it predicts.
        long = self._is_long(recordings[0])
        features = self._processor.feature_extractor(
            [audio.samples for audio in recordings],
            sampling_rate=SAMPLE_RATE,
            padding="longest" if long else "max_length",
            truncation=False,
            return_attention_mask=True,
            return_tensors="pt",
        )
        multilingual = getattr(self._network.generation_config, "is_multilingual", False)
        tokens = self._network.generate(
            **features.to(device=self._device, dtype=self._dtype),
            task="transcribe" if multilingual else None,
            return_timestamps=long,
        )
        return [t.strip() for t in self._processor.batch_decode(tokens, skip_special_tokens=True)]
