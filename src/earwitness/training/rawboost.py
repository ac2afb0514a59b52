"""RawBoost: noise and distortion that imitate channels and devices, made from the clip alone.

Tak, Kamble, Patino, Todisco and Evans, ICASSP 2022, arXiv 2111.04433.
"""

from collections.abc import Iterable
from functools import reduce
from typing import TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.signal import firwin, freqz, oaconvolve

from earwitness.audio import SAMPLE_RATE, Samples

Signal: TypeAlias = NDArray[np.float64]

_EDGE_HZ = 0.001  # a band's edge must stay this far inside 0 Hz and the Nyquist frequency


def rawboost(samples: Samples, rng: Generator, *, code: int) -> Samples:
    """Distort 16 kHz samples by one of the authors' numbered combinations.

    1 is convolutive noise, 2 impulsive and 3 stationary. 4 is all three in that order; 5 is 1
    then 2; 6 is 1 then 3; 7 is 2 then 3; 8 is the sum of 1 and 2; and 0 changes nothing.
    """
    signal = samples.astype(np.float64)
    for distort in _COMBINATIONS[code]:
        signal = distort(signal, rng)
    return signal.astype(np.float32)


def notch_cascade(bands: Iterable[tuple[float, float, int]], *, gain_db: float) -> Signal:
    """The taps of band-stop filters in series, each given as centre (Hz), width (Hz) and taps."""
    filters = [
        firwin(
            taps | 1,
            [
                max(centre_hz - width_hz / 2, _EDGE_HZ),
                min(centre_hz + width_hz / 2, SAMPLE_RATE / 2 - _EDGE_HZ),
            ],
            window="hamming",
            fs=SAMPLE_RATE,
        )
        for centre_hz, width_hz, taps in bands
    ]
    cascade = reduce(np.convolve, filters)
    scaled: Signal = cascade * 10 ** (gain_db / 20) / np.abs(freqz(cascade)[1]).max()
    return scaled


def apply_filter(signal: Signal, taps: Signal) -> Signal:
    """Filter to the same length. Like the authors, remove one sample more than the delay."""
    start = (len(taps) + 1) // 2
    filtered: Signal = oaconvolve(signal, taps)[start : start + len(signal)]
    return filtered


def _random_notches(signal: Signal, rng: Generator, *, gain_db: float = 0) -> Signal:
    bands = [
        (rng.uniform(20, 8000), rng.uniform(100, 1000), int(rng.uniform(10, 100))) for _ in range(5)
    ]
    return apply_filter(signal, notch_cascade(bands, gain_db=gain_db))


def _convolutive(signal: Signal, rng: Generator) -> Signal:
    total, power = _random_notches(signal, rng), signal
    for _ in range(4):
        power = power * signal
        total += _random_notches(power, rng, gain_db=rng.uniform(-20, -5))
    return _limit(total - total.mean())


def _impulsive(signal: Signal, rng: Generator) -> Signal:
    places = rng.choice(len(signal), int(len(signal) * rng.uniform(0, 0.1)), replace=False)
    struck = signal.copy()
    struck[places] *= 1 + 2 * rng.uniform(-1, 1, (2, len(places))).prod(axis=0)
    return _limit(struck)


def _stationary(signal: Signal, rng: Generator) -> Signal:
    noise = _random_notches(rng.standard_normal(len(signal)), rng)
    gain = np.linalg.norm(signal) / np.linalg.norm(noise) / 10 ** (rng.uniform(10, 40) / 20)
    return signal + float(gain) * noise


def _in_parallel(signal: Signal, rng: Generator) -> Signal:
    return _limit(_convolutive(signal, rng) + _impulsive(signal, rng))


def _limit(signal: Signal) -> Signal:
    return signal / max(1.0, float(np.abs(signal).max()))


_COMBINATIONS = (
    (),
    (_convolutive,),
    (_impulsive,),
    (_stationary,),
    (_convolutive, _impulsive, _stationary),
    (_convolutive, _impulsive),
    (_convolutive, _stationary),
    (_impulsive, _stationary),
    (_in_parallel,),
)
