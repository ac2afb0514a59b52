"""Random rooms, noise, filters, levels and codecs, drawn alike for real and synthetic speech."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from earwitness.audio import SAMPLE_RATE, Samples, transforms
from earwitness.training.augment import one_of

# Codec, kbit/s, whether at 48 kHz, and how often it is drawn.
_CODINGS: tuple[tuple[str | None, tuple[float, ...], bool, float], ...] = (
    (None, (0,), False, 0.17),
    ("mp3", (24, 32, 48, 64), False, 0.16),
    ("mp3", (48, 64, 96, 128), True, 0.12),
    ("opus", (12, 16, 24, 32), False, 0.24),
    ("opus", (16, 24, 32, 64), True, 0.16),
    ("aac", (24, 32, 48), False, 0.07),
    ("g722", (64,), False, 0.02),
    ("g711-mulaw", (64,), False, 0.03),
    ("g726", (32,), False, 0.02),
    ("g723.1", (6.3,), False, 0.01),
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Route:
    """What happens to speech on its way to a file. ``None`` leaves a step out."""

    rt60_s: float | None = None
    snr_db: float | None = None
    hum_snr_db: float | None = None
    cutoff_hz: float | None = None
    colouring_db: float = 0
    peak_db: float = -3
    codec: str | None = None
    kbps: float | None = None
    at_48_khz: bool = False

    @classmethod
    def draw(cls, rng: Generator) -> Self:
        def sometimes(chance: float, low: float, high: float) -> float | None:
            return rng.uniform(low, high) if rng.random() < chance else None

        chances = [chance for *_, chance in _CODINGS]
        codec, rates, at_48_khz, _ = _CODINGS[rng.choice(len(_CODINGS), p=chances)]
        return cls(
            rt60_s=sometimes(0.15, 0.15, 0.7),
            snr_db=sometimes(0.3, 12, 45),
            hum_snr_db=sometimes(0.15, 25, 55),
            cutoff_hz=sometimes(0.1, 3400, 7500),
            colouring_db=sometimes(0.6, 1, 5) or 0,
            peak_db=rng.uniform(-26, 5),
            codec=codec,
            kbps=one_of(rates, rng) if codec else None,
            at_48_khz=at_48_khz,
        )

    def carry(
        self,
        samples: Samples,
        rng: Generator,
        noises: Sequence[Samples] = (),
        *,
        in_16_bits: bool = True,
    ) -> Samples:
        """The speech as it arrives. The noise is synthetic, or one of ``noises``."""
        samples = samples[rng.integers(min(len(samples) // 10, SAMPLE_RATE // 10) + 1) :]
        if self.rt60_s is not None:
            direct_db = rng.uniform(3, 15)
            room = transforms.synthetic_room(rt60_s=self.rt60_s, rng=rng, direct_db=direct_db)
            samples = transforms.reverberate(samples, response=room)
        if self.snr_db is not None:
            noise = _noise(len(samples), rng, noises)
            samples = transforms.add_noise(samples, noise=noise, snr_db=self.snr_db)
        if self.hum_snr_db is not None:
            tones = hum(len(samples), rng)
            samples = transforms.add_noise(samples, noise=tones, snr_db=self.hum_snr_db)
        samples = _filtered(samples, rng, self.colouring_db, self.cutoff_hz)
        gain = 10 ** (self.peak_db / 20) / (np.abs(samples).max() or 1)
        samples = transforms.change_volume(samples, gain=gain)
        if self.codec:
            samples = transforms.transcode(
                samples, codec=self.codec, kbps=self.kbps, at_48_khz=self.at_48_khz
            )
        return np.round(samples * 2**15) / np.float32(2**15) if in_16_bits else samples


def coloured_noise(length: int, rng: Generator) -> Samples:
    """Somewhere between white and brown."""
    spectrum = np.fft.rfft(rng.standard_normal(1 << length.bit_length()))
    hertz = np.maximum(np.linspace(0, SAMPLE_RATE / 2, len(spectrum)), 60)
    return np.fft.irfft(spectrum * hertz ** -rng.uniform(0, 1))[:length].astype(np.float32)


def _noise(length: int, rng: Generator, noises: Sequence[Samples]) -> Samples:
    noise = coloured_noise(length, rng)
    if noises and rng.random() < 0.5:
        sound = one_of(noises, rng)
        start = int(one_of(np.flatnonzero(sound[::160]).tolist() or [0], rng)) * 160
        noise = transforms.add_noise(noise, noise=np.roll(sound, -start), snr_db=-20)
    return noise


def hum(length: int, rng: Generator) -> Samples:
    """The mains, or a device's whine: steady tones that are no sign of a synthesiser."""
    if rng.random() < 0.6:
        orders = np.arange(1, rng.integers(4, 40))
        hertz = orders * (one_of((50, 60), rng) + rng.normal(0, 0.03))
        levels = rng.lognormal(0, 1, len(orders)) * orders ** -rng.uniform(0.5, 2)
    else:
        hertz = rng.uniform(300, 7900, rng.integers(1, 4))
        hertz = np.round(hertz, -3).clip(1000, 7000) if rng.random() < 0.3 else hertz
        levels = rng.lognormal(0, 1, len(hertz))
    cycles = np.outer(hertz, np.arange(length) / SAMPLE_RATE) + rng.random((len(hertz), 1))
    tones: Samples = levels.astype(np.float32) @ np.sin(2 * np.pi * (cycles % 1).astype(np.float32))
    return tones


def _filtered(
    samples: Samples, rng: Generator, colouring_db: float, cutoff_hz: float | None
) -> Samples:
    """A smooth random response of minimum phase, as a microphone's, and perhaps a low-pass."""
    size = 1 << (len(samples) + 512).bit_length()
    angle = np.linspace(0, np.pi, 257)
    cepstrum = rng.standard_normal(5) * colouring_db / 8.686 / np.arange(1, 6)
    response = np.exp(np.exp(-1j * np.outer(angle, np.arange(1, 6))) @ cepstrum)
    gains = np.fft.rfft(np.fft.irfft(response), size)
    if cutoff_hz is not None:
        hertz = np.linspace(0, SAMPLE_RATE / 2, len(gains))
        gains *= np.clip((cutoff_hz - hertz) / 200, 0, 1)
    spectrum = np.fft.rfft(samples, size) * gains * rng.choice([-1, 1])
    return np.fft.irfft(spectrum)[: len(samples)].astype(np.float32)
