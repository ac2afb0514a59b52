"""What every detector is, and what it returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias, runtime_checkable

from earwitness.audio import Recording

if TYPE_CHECKING:
    from torch import Tensor

Verdict: TypeAlias = Literal["bonafide", "spoof", "inconclusive"]
ScoringProtocol: TypeAlias = Literal["windows", "published"]


@dataclass(frozen=True, slots=True)
class Contribution:
    """A named part of a score. Positive weights speak for a spoof."""

    cue: str
    weight: float


@dataclass(frozen=True, slots=True)
class Segment:
    start_s: float
    end_s: float
    spoof_score: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Detection:
    """A score, higher for spoofed speech, and whatever else the detector can say.

    Attributes
    ----------
    verdict, reason
        The decision at the detector's own thresholds, and why if it is inconclusive.
    thresholds
        Under the first a score is bona fide, and over the second it is a spoof.
    spoof_probability
        Only from a calibrated detector.
    contributions
        Parts that sum to the score, the largest first.
    warnings
        What a reader must know before relying on this result.
    """

    spoof_score: float
    verdict: Verdict = "inconclusive"
    reason: str | None = "the detector has no threshold"
    thresholds: tuple[float, float] | None = None
    spoof_probability: float | None = None
    contributions: tuple[Contribution, ...] = ()
    segments: tuple[Segment, ...] = ()
    warnings: tuple[str, ...] = ()


class Detector(Protocol):
    @property
    def name(self) -> str: ...

    def detect(self, recording: Recording) -> Detection:
        """Score a recording that is neither silent nor shorter than half a second."""
        ...


@runtime_checkable
class Differentiable(Detector, Protocol):
    """A detector whose score has a gradient with respect to the waveform."""

    @property
    def n_parameters(self) -> int: ...

    def spoof_score(self, waveform: "Tensor") -> "Tensor":
        """The score of `detect` for (samples,) at 16 kHz, as a scalar."""
        ...


def decide(score: float, thresholds: tuple[float, float] | None) -> tuple[Verdict, str | None]:
    """The verdict, and the reason if it is inconclusive. A score on the upper line is flagged."""
    if thresholds is None:
        return "inconclusive", "this score has no threshold; set one with --threshold"
    if score >= thresholds[1]:
        return "spoof", None
    if score < thresholds[0]:
        return "bonafide", None
    return "inconclusive", "the score lies between the thresholds, where real and fake overlap"
