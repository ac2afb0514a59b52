"""Each figure of SEAR as a statistic over clips, so that any can be resampled or paired."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from earwitness.benchmarks.sear.scoring.tally import ClipTally
from earwitness.metrics import Interval, bootstrap_interval, eer, eer_interval, ratio_interval

# For each task and figure, the count above the line and the count below it.
RATIOS: dict[tuple[str, str], tuple[str, str]] = {
    ("T1", "accuracy"): ("right", "asked"),
    ("T2", "accuracy"): ("right", "asked"),
    ("T3", "accuracy"): ("right", "asked"),
    ("T4", "claim_precision"): ("supported", "claims"),
    ("T4", "finding_recall"): ("recalled", "findings"),
    ("T4", "bertscore"): ("bertscore", "bertscore_graded"),
    ("T4", "ref_g"): ("ref_g", "ref_g_graded"),
}


class Measure(Protocol):
    def __call__(self, rows: NDArray[np.intp]) -> float | None:
        """The figure over these clips, or ``None`` where it is undefined."""

    def interval(self, seed: int) -> Interval: ...


@dataclass(frozen=True, slots=True)
class Ratio:
    above: NDArray[np.float64]
    below: NDArray[np.float64]

    def __call__(self, rows: NDArray[np.intp]) -> float | None:
        total = float(self.below[rows].sum())
        return float(self.above[rows].sum()) / total if total else None

    def interval(self, seed: int) -> Interval:
        return ratio_interval(self.above, self.below, seed=seed)


@dataclass(frozen=True, slots=True)
class EqualErrorRate:
    """``scores`` are NaN for a clip that has none, which is left out."""

    scores: NDArray[np.float64]
    is_spoof: NDArray[np.bool_]

    def __call__(self, rows: NDArray[np.intp]) -> float | None:
        rows = rows[~np.isnan(self.scores[rows])]
        if not 0 < self.is_spoof[rows].sum() < len(rows):
            return None
        return eer(self.scores[rows], is_spoof=self.is_spoof[rows])

    def interval(self, seed: int) -> Interval:
        known = ~np.isnan(self.scores)
        return eer_interval(self.scores[known], is_spoof=self.is_spoof[known], seed=seed)


@dataclass(frozen=True, slots=True)
class MacroF1:
    """Per clip: the orders asked, and those answered rightly and wrongly. No answer is a miss."""

    counts: NDArray[np.float64]
    is_spoof: NDArray[np.bool_]

    def __call__(self, rows: NDArray[np.intp]) -> float | None:
        drawn = np.bincount(rows, minlength=len(self.counts))
        real, fake = ((drawn * side) @ self.counts for side in (~self.is_spoof, self.is_spoof))
        if not (real[0] and fake[0]):
            return None
        return float(
            sum(
                own[1] / (own[0] + own[1] + other[2]) for own, other in ((real, fake), (fake, real))
            )
        )

    def interval(self, seed: int) -> Interval:
        return bootstrap_interval(self, len(self.counts), strata=self.is_spoof, seed=seed)


def uses_soft_scores(clips: Sequence[ClipTally]) -> bool:
    """Whether every T1 answer came with a score. Scores and bare decisions are never mixed."""
    pairs = [pair for clip in clips for pair in zip(clip.choices, clip.scores, strict=True)]
    lacks_one = any(choice is not None and score is None for choice, score in pairs)
    return not lacks_one and any(score is not None for _, score in pairs)


def t1_scores(clips: Sequence[ClipTally], *, order: int | None = None) -> EqualErrorRate:
    """The mean over the orders of the options, for clips that have a score in each."""
    soft, scores = uses_soft_scores(clips), np.full(len(clips), np.nan)
    for row, clip in enumerate(clips):
        each = (
            clip.scores
            if soft
            else [None if c is None else float(c == "spoof") for c in clip.choices]
        )
        each = each if order is None else each[order : order + 1]
        if each and None not in each:
            scores[row] = sum(score or 0.0 for score in each) / len(each)
    return EqualErrorRate(scores, np.array([clip.label == "spoof" for clip in clips], bool))


def measures(clips: Sequence[ClipTally], *, decides: bool = True) -> dict[tuple[str, str], Measure]:
    """By task and name. A run that ``decides`` nothing in T1 has only its EER there."""

    def column(task: str, what: str) -> NDArray[np.float64]:
        return np.array([clip.counts.get((task, what), 0) for clip in clips], np.float64)

    ranking = t1_scores(clips)
    asked, right = column("T1", "asked"), column("T1", "right")
    verdicts = np.column_stack([asked, right, column("T1", "answered") - right])
    found: dict[tuple[str, str], Measure] = {("T1", "eer"): ranking}
    found["T1", "macro_f1"] = MacroF1(verdicts * decides, ranking.is_spoof)
    for (task, name), (above, below) in RATIOS.items():
        found[task, name] = Ratio(
            column(task, above), column(task, below) * (decides or task != "T1")
        )
    return found
