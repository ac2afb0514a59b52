"""Measure a recording, compare it with real speech, and ask a detector."""

import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from earwitness.analysis.conditions import warnings_about
from earwitness.audio import AudioSource, Origin, load_audio
from earwitness.detectors import Contribution, Detection, Detector, Segment, Verdict, load_detector
from earwitness.evidence import Deviation, Reference, deviations, load_reference, unusual
from earwitness.evidence.rationale import explain
from earwitness.features import Measurement, measure_audio


@dataclass(frozen=True, slots=True, kw_only=True)
class Analysis:
    """What can be said about one recording.

    Attributes
    ----------
    reason
        Why the verdict is inconclusive, and otherwise ``None``.
    spoof_score
        Higher for spoofed speech. ``None`` for silence and for under half a second.
    thresholds
        Under the first a score is bona fide, and over the second it is a spoof.
    evidence
        What is unusual, the largest deviation first.
    contributions
        What caused the score, which need not be the same.
    reference
        The speech that the recording was compared with.
    """

    path: str | None
    verdict: Verdict
    reason: str | None
    spoof_score: float | None = None
    spoof_probability: float | None = None
    thresholds: tuple[float, float] | None = None
    detector: str
    features: dict[str, float | None]
    evidence: tuple[Deviation, ...] = ()
    contributions: tuple[Contribution, ...] = ()
    rationale: str
    warnings: tuple[str, ...]
    segments: tuple[Segment, ...] = ()
    duration_s: float
    origin: Origin
    reference: str

    def to_dict(self) -> dict[str, Any]:
        """The same keys as ``analyze --json``."""
        return asdict(self)


def analyze(
    audio: AudioSource,
    *,
    sample_rate: int | None = None,
    detector: Detector | str | None = None,
    reference: Reference | str | Path | None = None,
) -> Analysis:
    """Say whether a recording is spoofed, what is unusual in it, or why that cannot be told.

    Parameters
    ----------
    audio
        A path, the bytes of a file, or samples with their ``sample_rate``.
    detector
        A name, or any object with the `Detector` protocol.
    reference
        A file from ``earwitness reference``, ``"general"`` (the default) or ``"asvspoof2019"``.

    Raises
    ------
    AudioError
        If the audio cannot be decoded.

    Examples
    --------
    >>> analyze([0.0] * 16_000, sample_rate=16_000).verdict
    'inconclusive'
    """
    reference = load_reference(reference)
    detector = load_detector(detector, reference=reference)
    recording = load_audio(audio, sample_rate=sample_rate)
    measurement = measure_audio(recording)
    source = reference.reference_source
    unjudged = Analysis(
        path=os.fspath(audio) if isinstance(audio, str | os.PathLike) else None,
        verdict="inconclusive",
        reason=measurement.unusable,
        detector=detector.name,
        features=dict(measurement.values),
        rationale="There is too little sound to compare with real speech.",
        warnings=warnings_about(recording, measurement),
        duration_s=recording.duration_s,
        origin=recording.origin,
        reference=f"{source.dataset}, {source.split}: {reference.n_clips} bona fide clips",
    )
    if measurement.unusable:
        return unjudged

    found, detection = deviations(measurement.values, reference), detector.detect(recording)
    verdict, reason = final_verdict(detection, measurement)
    return replace(
        unjudged,
        verdict=verdict,
        reason=reason,
        spoof_score=detection.spoof_score,
        spoof_probability=detection.spoof_probability,
        thresholds=detection.thresholds,
        evidence=tuple(unusual(found)),
        contributions=detection.contributions,
        rationale=explain(found),
        warnings=unjudged.warnings + detection.warnings,
        segments=detection.segments,
    )


def final_verdict(detection: Detection, measurement: Measurement) -> tuple[Verdict, str | None]:
    """The detector's verdict unless there is no voice to judge, and why if it is inconclusive."""
    if measurement.values["f0_mean"] is None:
        return "inconclusive", "no voiced speech was found"
    return detection.verdict, detection.reason if detection.verdict == "inconclusive" else None
