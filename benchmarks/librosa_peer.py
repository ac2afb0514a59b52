"""The 35 features from librosa's own functions: the peer for both speed and parity.

As a script it needs only librosa. It prints the version, and then for each path on standard input
the processor seconds that measuring it took.
"""

import sys
import time
from collections.abc import Mapping
from pathlib import Path

import librosa
import numpy as np
from numpy.typing import NDArray

Values = Mapping[str, float | None]

SR = 16_000
FRAMING = {"hop_length": 256}
NAMES = (
    *("high_freq_ratio", "bandwidth_mean", "rolloff_mean", "rolloff_std", "centroid_mean"),
    *("centroid_std", "flatness_mean", "zcr_mean", *(f"mfcc_{n}_mean" for n in range(1, 21))),
    *("f0_mean", "f0_std", "f0_jump_rate", "voiced_ratio", "rms_mean", "rms_cv", "silence_ratio"),
)


def load(path: Path) -> NDArray[np.float32]:
    return librosa.load(path, sr=SR)[0]


def pitch(samples: NDArray[np.floating]) -> NDArray[np.float64]:
    return librosa.pyin(samples, sr=SR, fmin=50, fmax=400, **FRAMING)[0]


def measure(samples: NDArray[np.float32]) -> tuple[Values, NDArray[np.float64]]:
    """The features, and the pitch track behind the prosodic ones."""
    feature = librosa.feature
    magnitude = abs(librosa.stft(samples, n_fft=1024, **FRAMING))
    tracks = {
        "bandwidth": feature.spectral_bandwidth(S=magnitude, sr=SR),
        "rolloff": feature.spectral_rolloff(S=magnitude, sr=SR),
        "centroid": feature.spectral_centroid(S=magnitude, sr=SR),
        "flatness": feature.spectral_flatness(S=magnitude),
        "zcr": feature.zero_crossing_rate(samples, **FRAMING),
        "rms": feature.rms(y=samples, **FRAMING),
    }
    for n, track in enumerate(feature.mfcc(y=samples, sr=SR, **FRAMING), start=1):
        tracks[f"mfcc_{n}"] = track
    f0 = pitch(samples)
    voiced = np.isfinite(f0)
    if np.count_nonzero(voiced) > 5:
        tracks["f0"] = f0[voiced]

    values = {f"{name}_mean": track.mean() for name, track in tracks.items()}
    values |= {f"{name}_std": track.std() for name, track in tracks.items()}
    values["high_freq_ratio"] = magnitude[128:].sum() / (magnitude.sum() + 1e-10)
    values["voiced_ratio"] = voiced.mean()
    values["rms_cv"] = values["rms_std"] / (values["rms_mean"] + 1e-10)
    values["silence_ratio"] = np.mean(librosa.amplitude_to_db(tracks["rms"]) < -30)
    if (pairs := voiced[1:] & voiced[:-1]).any():
        values["f0_jump_rate"] = np.mean(abs(np.diff(f0)[pairs]) > 3)
    return {name: float(values[name]) if name in values else None for name in NAMES}, f0


def errors(ours: Values, theirs: Values, *, prosodic: bool = True) -> dict[str, float]:
    """Each difference as a share of the feature's tolerance: over 1 is a disagreement."""
    from earwitness.features import FEATURES

    shares = {}
    for name, expected in theirs.items():
        feature, value = FEATURES[name], ours[name]
        if feature.group == "prosodic" and not prosodic:
            continue
        if value is None or expected is None:
            shares[name] = 0.0 if value is expected else np.inf
        elif feature.slack > 1e-4:  # the MFCCs and the roll-off have an absolute tolerance alone
            shares[name] = abs(value - expected) / feature.slack
        else:
            shares[name] = abs(value - expected) / feature.tolerance(expected)
    return shares


if __name__ == "__main__":
    print(librosa.__version__, flush=True)
    for line in sys.stdin:
        start = time.process_time()
        measure(load(Path(line.rstrip("\n"))))
        print(time.process_time() - start, flush=True)
