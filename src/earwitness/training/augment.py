"""From a clip to a training example."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self, TypeVar

from numpy.random import Generator

from earwitness.audio import Samples, transforms
from earwitness.training.rawboost import rawboost
from earwitness.training.settings import Settings

T = TypeVar("T")


@dataclass(frozen=True, slots=True, kw_only=True)
class Augmentation:
    """The random changes that `Settings` asks for. The defaults make none."""

    random_crop: bool = False
    rawboost: int = 0
    codecs: bool = False
    manipulations: bool = False
    noises: tuple[Samples, ...] = ()

    @classmethod
    def of(cls, settings: Settings) -> Self:
        noises = transforms.read_sounds(settings.noises) if settings.noises else {}
        return cls(
            random_crop=settings.recipe.random_crop,
            rawboost=settings.recipe.rawboost,
            codecs=settings.codecs,
            manipulations=settings.manipulates,
            noises=tuple(noises.values()),
        )

    def describe(self) -> dict[str, int | str | None]:
        """All that tells this augmentation from another."""
        noises = hashlib.sha256(b"".join(noise.tobytes() for noise in self.noises))
        return {
            "random_crop": self.random_crop,
            "rawboost": self.rawboost,
            "codecs": self.codecs,
            "manipulations": self.manipulations,
            "noises_sha256": noises.hexdigest() if self.noises else None,
        }

    def __call__(self, samples: Samples, rng: Generator, *, length: int) -> Samples:
        start = rng.integers(max(len(samples) - length, 0) + 1) if self.random_crop else 0
        samples = rawboost(samples[start : start + length], rng, code=self.rawboost)
        if self.codecs and rng.random() < 0.5:
            codec, rates = one_of(list(transforms.CODECS.items()), rng)
            samples = transforms.transcode(samples, codec=codec, kbps=one_of(rates, rng))
        if self.manipulations:
            samples = self._manipulation(rng)(transforms.fit_length(samples, length))
        return transforms.fit_length(samples, length)

    def _manipulation(self, rng: Generator) -> Callable[[Samples], Samples]:
        """One of CLAD's, over the range that the paper evaluates."""
        snr_db, shape = rng.uniform(15, 25), one_of(transforms.FADE_SHAPES, rng)
        delay = int(rng.integers(1000, 2001))
        choices: list[Callable[[Samples], Samples]] = [
            partial(transforms.change_volume, gain=10 ** rng.uniform(-1, 0)),
            partial(transforms.add_white_noise, snr_db=snr_db, rng=rng),
            partial(transforms.stretch, factor=rng.uniform(0.9, 1.1)),
            partial(transforms.add_echo, delay=delay, gain=rng.uniform(0.2, 0.5)),
            partial(transforms.shift, by=int(rng.integers(1600, 32_001))),
            partial(transforms.fade, fraction=rng.uniform(0.1, 0.5), shape=shape),
            partial(transforms.change_speed, rate_hz=rng.uniform(15_000, 17_000)),
        ]
        if self.noises:
            noise = one_of(self.noises, rng)
            choices.append(partial(transforms.add_noise, noise=noise, snr_db=snr_db))
        return one_of(choices, rng)


def one_of(choices: Sequence[T], rng: Generator) -> T:
    return choices[int(rng.integers(len(choices)))]
