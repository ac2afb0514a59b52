"""Sounds that are not speech, for the detector to learn to leave alone."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from earwitness.audio import SAMPLE_RATE, Samples, transforms
from earwitness.training.augment import one_of
from earwitness.training.builtin.channels import coloured_noise, hum

_LENGTH = 3 * SAMPLE_RATE
_SCALE = (0, 2, 4, 5, 7, 9, 11)


def other_sound(rng: Generator, recorded: Sequence[Samples]) -> Samples:
    """Three seconds of a ``recorded`` sound, or of made-up music, whistles or noise."""
    chance = rng.random()
    if recorded and chance < 0.5:
        sound = one_of(recorded, rng)
        start = rng.integers(max(len(sound) - _LENGTH, 0) + 1)
        sound = transforms.change_speed(sound[start:][:_LENGTH], rate_hz=rng.uniform(12e3, 20e3))
        return transforms.fit_length(sound, _LENGTH)
    if chance < 0.8:
        return _music(rng)
    if chance < 0.91:
        return _whistles(rng)
    noise = coloured_noise(_LENGTH, rng)
    return transforms.add_noise(hum(_LENGTH, rng), noise=noise, snr_db=rng.uniform(-40, 40))


def _whistles(rng: Generator) -> Samples:
    """Gliding tones in bursts, which have the rhythm of speech, as birds and sirens do."""

    def wander(per_second: float) -> Samples:
        knots = rng.standard_normal(int(3 * per_second) + 2)
        curve = np.interp(np.arange(_LENGTH) * per_second / SAMPLE_RATE, range(len(knots)), knots)
        return curve.astype(np.float32)

    hertz = rng.uniform(700, 4500) * 2 ** (rng.uniform(0.05, 0.35) * wander(rng.uniform(3, 40)))
    phase = 2 * np.pi * np.cumsum(hertz.clip(max=7500), dtype=float) / SAMPLE_RATE
    song = (np.sin(phase) * np.maximum(wander(rng.uniform(4, 20)), 0) ** 2).astype(np.float32)
    room = transforms.synthetic_room(rt60_s=rng.uniform(0.05, 0.8), rng=rng, direct_db=12)
    noise = coloured_noise(_LENGTH, rng)
    return transforms.add_noise(
        transforms.reverberate(song, response=room), noise=noise, snr_db=rng.uniform(10, 60)
    )


def _music(rng: Generator) -> Samples:
    beat, key = int(rng.uniform(0.12, 0.5) * SAMPLE_RATE), rng.uniform(55, 110)
    mix = np.zeros(2 * _LENGTH, np.float32)
    for _ in range(rng.integers(1, 6)):
        orders = np.arange(1, rng.integers(3, 25))
        levels = rng.lognormal(0, 0.6, len(orders)) * orders ** -rng.uniform(0.5, 2.5)
        cycle = np.sin(2 * np.pi * np.outer(np.arange(1024) / 1024, orders))
        octave, length = rng.integers(0, 4), beat * int(rng.choice([1, 1, 2, 4]))
        time = np.arange(length) / SAMPLE_RATE
        envelope = -np.expm1(-time / rng.uniform(0.003, 0.08)) * np.exp(-time * rng.uniform(0, 9))
        envelope *= np.minimum(time[::-1] * 100, 1) * rng.uniform(0.3, 1)
        vibrato = time + rng.choice([0, 2e-4]) * np.sin(2 * np.pi * rng.uniform(4, 7) * time)
        for start in range(0, _LENGTH, length):
            hertz = key * 2 ** (octave + one_of(_SCALE, rng) / 12)
            wave = cycle @ (levels * (orders * hertz < SAMPLE_RATE / 2))
            note = np.interp(vibrato * hertz % 1, np.arange(1024) / 1024, wave)
            mix[start : start + length] += envelope * note
    if rng.random() < 0.5:
        strikes = np.exp(-(np.arange(len(mix)) % beat) / SAMPLE_RATE * rng.uniform(15, 80))
        drums = (coloured_noise(len(mix), rng) * strikes).astype(np.float32)
        mix = transforms.add_noise(mix, noise=drums, snr_db=rng.uniform(0, 18))
    room = transforms.synthetic_room(
        rt60_s=rng.uniform(0.1, 1.5), rng=rng, direct_db=rng.uniform(0, 20)
    )
    return transforms.reverberate(mix[:_LENGTH], response=room)
