"""From frame-level tracks to the numbers of the catalogue."""

import numpy as np

from earwitness.audio import Samples
from earwitness.features.catalogue import FEATURES
from earwitness.features.kernels.cepstral import mean_mfccs, mel_power
from earwitness.features.kernels.framing import frame_count, spans
from earwitness.features.kernels.jit import Floats
from earwitness.features.kernels.pitch import PitchTracker
from earwitness.features.kernels.spectral import N_BINS, SpectralFrames, describe_spectra
from earwitness.features.kernels.waveform import rms_and_zcr
from earwitness.features.measurement import Measurement
from earwitness.features.physics import physics_cues, upper_edge_hz

_SILENT_RMS = 10 ** (-30 / 20)
_JUMP_HZ = 3


def extract(samples: Samples) -> Measurement:
    """Measure mono float32 samples at 16 kHz."""
    # One memory layout means one compiled version of each kernel.
    samples = np.require(samples, np.float32, ["C", "A", "W"])
    rows, mels, long_term_power, tracker = [], [], np.zeros(N_BINS), PitchTracker(samples)
    for span in spans(samples):
        described, power = describe_spectra(span, frame_count(samples))
        rows.append(described)
        long_term_power += power
        mels.append(mel_power(span))
        tracker.advance(span)
    frames, pitch = SpectralFrames(*np.concatenate(rows).T.copy()), tracker.finish()
    rms, zcr = rms_and_zcr(samples)
    values = {
        **_spectral(frames),
        "zcr_mean": zcr.mean(),
        **{f"mfcc_{n}_mean": mean for n, mean in enumerate(mean_mfccs(mels), start=1)},
        **_prosodic(pitch),
        "rms_mean": rms.mean(),
        "rms_cv": rms.std() / (rms.mean() + 1e-10),
        "silence_ratio": (rms < _SILENT_RMS).mean(),
        **physics_cues(frames, long_term_power, ~np.isnan(pitch)),
    }
    return Measurement(
        {name: None if (value := values.get(name)) is None else float(value) for name in FEATURES},
        n_samples=len(samples),
        peak_rms=float(rms.max()),
        upper_edge_hz=upper_edge_hz(long_term_power),
    )


def _spectral(frames: SpectralFrames) -> dict[str, float]:
    return {
        "high_freq_ratio": frames.magnitude_from_2_khz.sum() / (frames.magnitude.sum() + 1e-10),
        "bandwidth_mean": frames.bandwidth_hz.mean(),
        "rolloff_mean": frames.rolloff_hz.mean(),
        "rolloff_std": frames.rolloff_hz.std(),
        "centroid_mean": frames.centroid_hz.mean(),
        "centroid_std": frames.centroid_hz.std(),
        "flatness_mean": frames.flatness.mean(),
    }


def _prosodic(pitch: Floats) -> dict[str, float | None]:
    voiced = pitch[~np.isnan(pitch)]
    steps = np.abs(np.diff(pitch))
    steps = steps[~np.isnan(steps)]
    return {
        "f0_mean": voiced.mean() if len(voiced) > 5 else None,
        "f0_std": voiced.std() if len(voiced) > 5 else None,
        "f0_jump_rate": (steps > _JUMP_HZ).mean() if steps.size else None,
        "voiced_ratio": len(voiced) / len(pitch),
    }
