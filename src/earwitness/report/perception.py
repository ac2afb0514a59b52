"""The tables of a perception run."""

from earwitness.benchmarks.sara.aspects import heading
from earwitness.benchmarks.sara.perception.scoring import Accuracy, MmsuRule, PerceptionScores
from earwitness.report.estimates import NO_WIDTH, with_interval
from earwitness.report.table import MISSING, Table, percent

_FIGURES = ("right", "accuracy", "chance", "corrected", "best letter", "by probability")
_KEY = (
    "A reply that chooses nothing is wrong. Corrected: 0 at chance, 100% for all right. "
    "Best letter: the score of always giving the same letter. By probability: the score of the "
    "likeliest letter, whatever was written. Overall is the unweighted mean over aspects."
)


def perception_tables(scores: PerceptionScores) -> list[Table]:
    rows = [[heading(aspect), *_cells(each)] for aspect, each in scores.aspects.items()]
    if scores.overall_interval is not None:
        overall = with_interval(scores.overall, scores.overall_interval)
        rows.append(["Overall", "", overall, "", "", "", ""])
    tasks = [
        [heading(aspect), task, *_cells(each)]
        for aspect, own in scores.tasks.items()
        for task, each in own.items()
    ]
    statuses = [name.replace("_", " ") for name in scores.statuses]
    counts = [f"{count:,}" for count in scores.statuses.values()]
    title = f"Perception of {scores.model}, {scores.mode} mode"
    return [
        Table(title, ("aspect", *_FIGURES), rows, (_KEY, NO_WIDTH)),
        Table("By task", ("aspect", "task", *_FIGURES), tasks, text_columns=2),
        Table("Replies", statuses, [counts], text_columns=0),
        *([_mmsu_table(scores.mmsu_rule)] if scores.mmsu_rule else []),
    ]


def _cells(figures: Accuracy | None) -> list[str]:
    if figures is None:
        return [MISSING] * len(_FIGURES)
    rates = (figures.chance, figures.corrected, figures.best_letter, figures.by_probability)
    return [
        f"{figures.correct:,}/{figures.scored:,}",
        with_interval(figures.accuracy, figures.interval),
        *(percent(rate, 1) for rate in rates),
    ]


def _mmsu_table(rule: MmsuRule) -> Table:
    right = f"{rule.correct:,}/{rule.kept:,}"
    return Table(
        "MMSU's questions, by its own scoring rule",
        ("right", "accuracy", "dropped", "misread"),
        [[right, percent(rule.accuracy, 1), f"{rule.dropped:,}", f"{rule.misread:,}"]],
        ('That rule drops replies that it cannot read, and reads "Answer: C" as A.',),
        text_columns=0,
    )
