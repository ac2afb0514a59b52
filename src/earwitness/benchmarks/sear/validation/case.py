"""What the checks are given for one clip, and what they report."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

from earwitness.benchmarks.sear.manifest import Recipe
from earwitness.benchmarks.sear.rows import QaPair, Row, Task
from earwitness.benchmarks.sear.rules import Finding
from earwitness.features import Values

Check: TypeAlias = Literal[
    "checksums",
    "rows",
    "alignment",
    "questions",
    "answers",
    "options",
    "traceable",
    "masked",
    "attack ids",
    "T4 coverage",
    "T4 values",
    "T4 directions",
    "T4 sentences",
    "T4 inference",
]
Complaints: TypeAlias = Iterator[tuple[Check, str]]


@dataclass(frozen=True, slots=True)
class Case:
    """``values``, ``findings`` and ``recipe`` are ``None`` where the benchmark has none."""

    partition: str
    rows: dict[Task, Row]
    values: Values | None
    findings: list[Finding] | None
    recipe: Recipe | None
    attack_names: re.Pattern[str]

    def pairs(self, *tasks: Task) -> list[QaPair]:
        return [pair for task in tasks for pair in self.rows[task].qa_pairs]
