"""How items are put to a model: the instruction, an example, and any ablation."""

import json
import math
from dataclasses import dataclass
from typing import Literal, TypeAlias
from zlib import crc32

import numpy as np

from earwitness.audio import SAMPLE_RATE, Samples
from earwitness.audio.transforms import add_white_noise
from earwitness.base.errors import InputError
from earwitness.benchmarks.art.items import Item

Mode: TypeAlias = Literal["yes-no", "descriptive", "probability"]
Example: TypeAlias = Literal["none", "same-template", "other-template"]
Ablation: TypeAlias = Literal["none", "question-text", "silence", "slots"]

_ONE_WORD = "Reply with one word only: yes or no."


@dataclass(frozen=True, slots=True, kw_only=True)
class Method:
    """All that decides a run's requests, but for the items and the model.

    Attributes
    ----------
    mode
        ``probability`` takes the likelier of the two words, so every answer is relevant.
    ablation
        ``question-text`` writes the question instead of speaking it. ``silence`` keeps only the
        spoken question. ``slots`` sends no audio, but the question and the true slots as text.
    snr_db
        Of white noise over the whole item.
    """

    mode: Mode = "yes-no"
    example: Example = "none"
    ablation: Ablation = "none"
    snr_db: float | None = None
    repeats: int = 1
    temperature: float = 0.0
    max_tokens: int = 512
    seed: int = 0

    def __post_init__(self) -> None:
        if self.snr_db is not None and not -60 <= self.snr_db <= 120:
            raise InputError(f"--snr-db is {self.snr_db}; expected -60 to 120")
        if self.snr_db is not None and self.ablation == "slots":
            raise InputError("--ablation slots sends no audio, so leave out --snr-db")
        if self.repeats < 1 or not 0 <= self.temperature < math.inf:
            raise InputError("--repeats must be 1 or more, and --temperature 0 or more")

    @property
    def label(self) -> str:
        """Such as ``yes-no, silence``."""
        shot = self.example != "none" and f"one-shot ({self.example})"
        noise = self.snr_db is not None and f"noise at {self.snr_db:g} dB"
        ablation = self.ablation != "none" and self.ablation
        return ", ".join(part for part in (self.mode, shot, ablation, noise) if part)

    def prompt(self, item: Item) -> str:
        """It holds nothing of the item unless an ablation says so."""
        match self.ablation:
            case "question-text":
                task = f"Answer this question about the recording: {item.question}"
            case "slots":
                facts = json.dumps(item.slots, ensure_ascii=False)
                task = f"A recording is described as {facts}\nAnswer this about it: {item.question}"
            case _:
                task = "The recording starts with a question. Listen to all of it, and answer."
        return task if self.mode == "descriptive" else f"{task} {_ONE_WORD}"

    def as_heard(self, item: Item, samples: Samples) -> Samples:
        """Without a timeline the question cannot be cut off, and is both written and spoken."""
        starts = [round(segment.start_s * SAMPLE_RATE) for segment in item.timeline[1:]]
        content = min([*starts, len(samples) - 1]) if starts else 0
        if self.ablation == "question-text":
            samples = samples[content:]
        elif self.ablation == "silence":
            samples = np.pad(samples[:content], (0, len(samples) - content))
        if self.snr_db is None:
            return samples
        rng = np.random.default_rng([self.seed, crc32(item.instance_id.encode())])
        noisy = add_white_noise(samples, snr_db=self.snr_db, rng=rng)
        return noisy / np.float32(max(1, np.abs(noisy).max()))
