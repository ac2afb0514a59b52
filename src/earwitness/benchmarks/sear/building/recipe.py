"""What a recipe decides: each partition's rules, and the wrong options of T2 and T3."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Protocol

from earwitness.benchmarks.sear.building.partitions import Partition
from earwitness.benchmarks.sear.building.screening import Screening
from earwitness.benchmarks.sear.rules import Finding, Rule, findings
from earwitness.corpora import Clip
from earwitness.features import Values


@dataclass(frozen=True, slots=True)
class Subject:
    """A clip that questions are written about."""

    partition: str
    clip: Clip
    values: Values
    n_samples: int
    findings: list[Finding]


@dataclass(frozen=True, slots=True)
class CueOptions:
    """T2 apart from its neutral option, which is the answer where ``right`` is ``None``."""

    right: Finding | None
    wrong: Sequence[Finding]


class QuestionRecipe(Protocol):
    rules: dict[str, list[Rule]]
    notes: list[str]
    neutral_option: str

    def cue_options(self, subject: Subject, random: Random) -> CueOptions | None:
        """``None`` leaves the clip without a T2 question."""
        ...

    def wrong_values(
        self, subject: Subject, finding: Finding, random: Random
    ) -> list[float] | None:
        """Three values for T3. ``None`` leaves the finding without a question."""
        ...


def subjects(partition: Partition, rules: Sequence[Rule]) -> Iterator[Subject]:
    for clip, n_samples in zip(partition.clips, partition.n_samples, strict=True):
        values = partition.values.get(clip.file_id) or {}
        found = findings(values, rules, attack=clip.attack)
        yield Subject(partition.name, clip, values, n_samples, found)


def screening_notes(name: str, screening: Screening, min_group: int) -> list[str]:
    notes = []
    if small := [f"{group} ({size})" for group, size in screening.too_small.items()]:
        shown = ", ".join(small[:15]) + (f" and {len(small) - 15} more" if len(small) > 15 else "")
        notes.append(f"{name}: not screened, with under {min_group} clips: {shown}")
    if not screening.rules:
        notes.append(f"{name}: no feature passed the screening")
    return notes
