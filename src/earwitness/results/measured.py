"""What one ``detect`` or ``stress`` run brings to a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from earwitness.results.estimates import Estimate, documented
from earwitness.results.remarks import Remarks
from earwitness.results.stress import score_stress
from earwitness.runs import read_header
from earwitness.stress.conditions import CLEAN, epsilon_of

_DECIDE_THE_SCORES = ("checkpoint_sha256", "reference", "precision", "protocol")


@dataclass(frozen=True, slots=True, kw_only=True)
class Measured:
    """One detector on one corpus.

    Attributes
    ----------
    identity
        Equal for runs whose detectors give the same scores.
    file_ids
        The clips behind ``eer``.
    attack, accuracy_by_epsilon
        How PGD was run, and the balanced accuracy that it left at the clean threshold.
    """

    run: str
    detector: str
    checkpoint: str | None
    identity: bytes
    corpus: str
    file_ids: frozenset[str] = field(repr=False)
    bonafide: int
    spoof: int
    eer: Estimate
    parameters: int | None
    real_time_factor: float | None = None
    device: str | None = None
    attack: str | None = None
    accuracy_by_epsilon: Mapping[float, Estimate] = field(default_factory=dict)

    def document(self) -> dict[str, Any]:
        plain = ("run", "detector", "checkpoint", "corpus", "bonafide", "spoof", "parameters")
        return {
            **{name: getattr(self, name) for name in (*plain, "real_time_factor", "device")},
            **documented(eer=self.eer),
            "attack": self.attack,
            "pgd": [
                {"epsilon": epsilon, **documented(balanced_accuracy=accuracy)}
                for epsilon, accuracy in self.accuracy_by_epsilon.items()
            ],
        }


def read_measured(folder: Path, seed: int, remarks: Remarks) -> Measured:
    """Score a run, and add its faults to ``remarks``."""
    return _of_stress(folder, seed, remarks)


def _of_stress(folder: Path, seed: int, remarks: Remarks) -> Measured:
    result = score_stress(folder, seed)
    remarks.faults += result.faults
    subject, clean = result.subject, result.conditions[CLEAN]
    accuracies = {
        epsilon: figures.balanced_accuracy
        for name, figures in result.conditions.items()
        if (epsilon := epsilon_of(name)) is not None and figures.balanced_accuracy
    }
    if accuracies and clean.balanced_accuracy:
        accuracies[0.0] = clean.balanced_accuracy
    origin = f"from {subject.surrogate}" if subject.surrogate else "white-box"
    return Measured(
        run=str(folder),
        detector=subject.detector,
        checkpoint=subject.checkpoint and Path(subject.checkpoint).name,
        identity=_identity(subject.detector, read_header(folder).settings),
        corpus=corpus_title(subject.corpus, subject.partitions),
        file_ids=result.file_ids,
        bonafide=clean.bonafide,
        spoof=clean.spoof,
        eer=result.clean_eer,
        parameters=subject.parameters,
        attack=f"{subject.pgd_steps} steps, {origin}" if accuracies else None,
        accuracy_by_epsilon=dict(sorted(accuracies.items())),
    )


def _identity(detector: str, settings: Mapping[str, Any]) -> bytes:
    return msgspec.json.encode([detector, *map(settings.get, _DECIDE_THE_SCORES)])


def corpus_title(name: str, partitions: Sequence[str]) -> str:
    """What tables call a corpus. Runs with the same title share a column."""
    return f"{name} ({', '.join(partitions)})" if partitions else name
