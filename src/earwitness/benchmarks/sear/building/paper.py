"""The paper's recipe: rules per partition and attack, and wrong values at fixed offsets."""

from collections.abc import Sequence
from random import Random

import numpy as np

from earwitness.benchmarks.sear.building.partitions import Partition
from earwitness.benchmarks.sear.building.recipe import CueOptions, Subject, screening_notes
from earwitness.benchmarks.sear.building.screening import screen
from earwitness.benchmarks.sear.rules import Finding, Rule
from earwitness.benchmarks.sear.wording import NO_FINDING
from earwitness.features import FEATURES, SEAR_FEATURES, Direction


class PaperRecipe:
    neutral_option = NO_FINDING

    def __init__(self, partitions: Sequence[Partition], *, min_group: int, seed: int) -> None:
        self.rules: dict[str, list[Rule]] = {}
        self.notes: list[str] = []
        self._spread: dict[str, dict[str, float]] = {}
        self._screened: dict[str, list[str]] = {}
        for part in partitions:
            screening = screen(part.clips, part.values.matrix, min_group=min_group)
            self.rules[part.name] = screening.rules
            self.notes += screening_notes(part.name, screening, min_group)
            self._screened[part.name] = list(dict.fromkeys(r.feature for r in screening.rules))
            spreads = np.ma.masked_invalid(part.values.matrix).std(axis=0).filled(0).tolist()
            self._spread[part.name] = dict(zip(SEAR_FEATURES, spreads, strict=True))

    def cue_options(self, subject: Subject, random: Random) -> CueOptions:
        """Wrong options name other features, screened ones first, at values that they lack."""
        right = subject.findings[0] if subject.findings else None
        count = 2 if right else 3
        wrong: dict[str, Finding] = {}
        for pool in (self._screened[subject.partition], SEAR_FEATURES):
            for name in random.sample(pool, len(pool)):
                value = subject.values[name]
                if (
                    len(wrong) < count
                    and value is not None
                    and not (right and right.feature == name)
                ):
                    wrong[name] = self._misstate(subject.partition, name, value, random)
        return CueOptions(right, list(wrong.values()))

    def wrong_values(self, subject: Subject, finding: Finding, random: Random) -> list[float]:
        """Four evenly spaced values, with the true one at any place where all four are possible."""
        offset = self._offset(subject.partition, finding.feature, finding.value)
        low, high = FEATURES[finding.feature].bounds
        ladders = [
            [finding.value + (rung - place) * offset for rung in range(4) if rung != place]
            for place in range(4)
        ]
        return random.choice([rungs for rungs in ladders if low <= rungs[0] and rungs[-1] <= high])

    def _misstate(self, partition: str, name: str, value: float, random: Random) -> Finding:
        offset = self._offset(partition, name, value) * random.uniform(1, 2.5)
        low, high = FEATURES[name].bounds
        ways: list[tuple[float, Direction]] = [(value - offset, "low"), (value + offset, "high")]
        return Finding(name, *random.choice([way for way in ways if low <= way[0] <= high]))

    def _offset(self, partition: str, name: str, value: float) -> float:
        """A fifth of the value or half a deviation, and small enough to fit the feature's range."""
        feature = FEATURES[name]
        wanted = max(abs(value) / 5, self._spread[partition][name] / 2, 5 * feature.step)
        return min(wanted, (feature.bounds[1] - feature.bounds[0]) / 6)
