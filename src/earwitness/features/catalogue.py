"""The one description of each feature. Questions, rationales, reports and docs all read it."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

Group: TypeAlias = Literal["spectral", "cepstral", "prosodic", "energy", "physics"]
Direction: TypeAlias = Literal["low", "high"]

SEAR_GROUPS: tuple[Group, ...] = ("spectral", "cepstral", "prosodic", "energy")


@dataclass(frozen=True, slots=True)
class Feature:
    """How a feature is named, printed and compared.

    Attributes
    ----------
    label
        Its name in prose.
    meaning
        What it tells a listener, as a noun phrase.
    decimals
        The precision at which it is printed.
    bounds
        The values that it can take.
    slack
        The absolute part of the tolerance within which two extractors agree on it.
    """

    name: str
    group: Group
    label: str
    meaning: str
    unit: str
    decimals: int
    bounds: tuple[float, float]
    slack: float = 1e-4

    @property
    def step(self) -> float:
        """One unit in the last printed digit."""
        return 10.0**-self.decimals

    def number(self, value: float) -> str:
        """The value at this feature's precision, never as a negative zero."""
        return f"{value:z.{self.decimals}f}"

    def quantity(self, value: float) -> str:
        """The value with its unit.

        >>> FEATURES["f0_mean"].quantity(118.26)
        '118.3 Hz'
        """
        return f"{self.number(value)} {self.unit}".rstrip()

    def tolerance(self, value: float) -> float:
        """How far our measurement may lie from librosa's."""
        return 1e-4 * abs(value) + self.slack


_SHARE, _SPECTRUM, _HALF_SPECTRUM = (0.0, 1.0), (0.0, 8000.0), (0.0, 4000.0)
_POSITIVE, _ANY = (0.0, math.inf), (-math.inf, math.inf)

_MFCC_MEANINGS = {1: "the overall level of the spectrum", 2: "the tilt from bass to treble"}


def _mfcc(n: int) -> Feature:
    detail = "broad" if n <= 7 else "fine"
    meaning = _MFCC_MEANINGS.get(n, f"one aspect of the {detail} shape of the spectrum")
    label = f"MFCC coefficient {n} mean"
    return Feature(f"mfcc_{n}_mean", "cepstral", label, meaning, "", 2, _ANY, 2e-3)


# fmt: off
_CATALOGUE = (
    Feature("high_freq_ratio", "spectral", "high-frequency energy ratio",
            "the share of the sound from 2 kHz up", "", 3, _SHARE),
    Feature("bandwidth_mean", "spectral", "spectral bandwidth mean",
            "how widely the sound spreads over frequency", "Hz", 0, _HALF_SPECTRUM),
    Feature("rolloff_mean", "spectral", "spectral rolloff mean",
            "the frequency under which most of the sound lies", "Hz", 0, _SPECTRUM, 0.5),
    Feature("rolloff_std", "spectral", "spectral rolloff standard deviation",
            "how much the top of the sound moves", "Hz", 0, _HALF_SPECTRUM, 0.5),
    Feature("centroid_mean", "spectral", "spectral centroid mean",
            "how bright the sound is", "Hz", 0, _SPECTRUM),
    Feature("centroid_std", "spectral", "spectral centroid standard deviation",
            "how much the brightness changes", "Hz", 0, _HALF_SPECTRUM),
    Feature("flatness_mean", "spectral", "spectral flatness mean",
            "how noise-like the sound is", "", 4, _SHARE),
    Feature("zcr_mean", "spectral", "zero-crossing rate mean",
            "how much hiss and friction there is", "", 3, _SHARE),
    *map(_mfcc, range(1, 21)),
    Feature("f0_mean", "prosodic", "F0 mean",
            "the pitch of the voice", "Hz", 1, (50.0, 400.0)),
    Feature("f0_std", "prosodic", "F0 standard deviation",
            "how much the pitch varies", "Hz", 1, (0.0, 175.0)),
    Feature("f0_jump_rate", "prosodic", "F0 jump rate",
            "how often the pitch steps by more than 3 Hz", "", 3, _SHARE),
    Feature("voiced_ratio", "prosodic", "voiced frame ratio",
            "the share of the time in which the voice has a pitch", "", 3, _SHARE),
    Feature("rms_mean", "energy", "RMS energy mean",
            "how loud the recording is", "", 4, _POSITIVE),
    Feature("rms_cv", "energy", "RMS energy coefficient of variation",
            "how uneven the loudness is", "", 3, _POSITIVE),
    Feature("silence_ratio", "energy", "silence frame ratio",
            "the share of the time that is quiet", "", 3, _SHARE),
    Feature("high_band_variance", "physics", "high-band variance",
            "how much the treble rises and falls", "dB²", 1, _POSITIVE),
    Feature("band_correlation", "physics", "formant-to-high-band correlation",
            "how closely the treble follows the vowels", "", 2, (-1.0, 1.0)),
    Feature("energy_rolloff_95", "physics", "95% energy rolloff",
            "the frequency under which nearly all the energy lies", "Hz", 0, _SPECTRUM),
    Feature("high_band_floor", "physics", "high-band floor",
            "the level of the treble at its quietest", "dB", 1, (-100.0, 1.0)),
)
# fmt: on

FEATURES: dict[str, Feature] = {feature.name: feature for feature in _CATALOGUE}
SEAR_FEATURES: tuple[str, ...] = tuple(f.name for f in _CATALOGUE if f.group in SEAR_GROUPS)
