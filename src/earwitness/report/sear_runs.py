"""Tables of SEAR runs: one run's scores, and several side by side."""

from collections.abc import Iterator
from typing import Any

from earwitness.benchmarks.sear.scoring import SearComparison, SearScores
from earwitness.benchmarks.sear.scoring.comparison import Study
from earwitness.evaluation import STATUSES
from earwitness.metrics import Difference
from earwitness.report.estimates import with_interval
from earwitness.report.table import MISSING, Table, percent

_HEADINGS = {
    ("t1", "eer"): "T1 EER",
    ("t1", "macro_f1"): "T1 macro-F1",
    ("t2", "accuracy"): "T2 accuracy",
    ("t3", "accuracy"): "T3 accuracy",
    ("t4", "claim_precision"): "T4 claim precision",
    ("t4", "finding_recall"): "T4 finding recall",
    ("t4", "bertscore"): "T4 BERTScore",
    ("t4", "ref_g"): "T4 Ref-G",
}
_STUDIES = {
    "models": "Models unaided",
    "methods": "The evidence agent",
    "context": "T2 and T3 answers as context",
    "intervention": "Evidence withheld, matched or swapped",
}


def describe(method: dict[str, Any]) -> str:
    """A run's method in a few words."""
    agent = method["agent"]
    words = [method["model"], "unaided" if agent == "none" else agent]
    words += [f"{method['context']} context"] * (method["context"] != "none")
    words += [f"evidence {method['evidence']}"] * (method["evidence"] != "matched")
    words += ["silence"] * method["silence"] + ["all rotations"] * method["rotate"]
    words += ["adapted reference"] * method.get("adapt_reference", False)
    return ", ".join(filter(None, words))


def sear_tables(scores: SearScores) -> list[Table]:
    parts = scores.partitions.values()
    rows = [["clips", *(f"{part['clips']:,}" for part in parts)]]
    for (task, name), heading in _HEADINGS.items():
        if any(part[task][name] is not None for part in parts):
            rows.append([heading, *(_cell(part[task], name) for part in parts)])
    if any(part["t4"]["questions"] for part in parts):
        rows.append(
            ["T4 invented values", *(f"{part['t4']['invented_values']:,}" for part in parts)]
        )
    title = f"SEAR: {describe(scores.method)}"
    tables = [Table(title, ["", *scores.partitions], rows, ["95% intervals, clustered by clip."])]
    if scores.method["model"] or scores.faults:
        tables.append(_replies(scores))
    return tables


def _cell(figures: dict[str, Any], name: str) -> str:
    value, interval = figures[name], figures[f"{name}_interval"]
    if name == "ref_g" and value is not None:
        return f"{value:.2f} [{interval.low:.2f}, {interval.high:.2f}]"
    return with_interval(value, interval)


def _replies(scores: SearScores) -> Table:
    rows = []
    for name, part in scores.partitions.items():
        for task in ("t1", "t2", "t3", "t4"):
            if (figures := part[task])["questions"]:
                places = " ".join(percent(x, 0) for x in figures.get("chosen_places") or ())
                counts = (f"{figures['statuses'][status]:,}" for status in STATUSES)
                rows.append([name, task.upper(), *counts, places or MISSING])
    columns = ["partition", "task", *(s.replace("_", " ") for s in STATUSES), "chose A, B, ..."]
    note = "Whatever was not answered counts as wrong. Without position bias, the shares are equal."
    return Table("Replies", columns, rows, [note], text_columns=2)


def sear_comparison_tables(comparison: SearComparison) -> list[Table]:
    runs = {scores.run: scores for scores in comparison.runs}
    return [table for study in comparison.studies for table in _study_tables(study, runs)]


def _study_tables(study: Study, runs: dict[str, SearScores]) -> Iterator[Table]:
    members = [runs[name] for name in study.runs]
    labels = _labels(members)
    entries = [
        (name, scores, scores.partitions[name])
        for name in dict.fromkeys(name for scores in members for name in scores.partitions)
        for scores in members
        if name in scores.partitions
    ]
    shown = [key for key in _HEADINGS if any(p[key[0]][key[1]] is not None for *_, p in entries)]
    columns = ["partition", "run", *(_HEADINGS[key] for key in shown)]
    models = sorted({scores.method["model"] for scores in members} - {None})
    title = _STUDIES[study.name] + (f": {models[0]}" if len(models) == 1 else "")
    rows = [
        [name, labels[scores.run], *(_cell(part[t], n) for t, n in shown)]
        for name, scores, part in entries
    ]
    yield Table(title, columns, rows, text_columns=2)

    rows = [
        [
            name,
            f"{labels[contrast.run]} minus {labels[contrast.baseline]}",
            *(_difference(found.get(task, {}).get(figure), figure) for task, figure in shown),
        ]
        for contrast in study.contrasts
        for name, found in contrast.differences.items()
    ]
    if rows:
        note = "In points, with paired 95% bootstrap intervals. A star marks one that excludes 0."
        yield Table("Paired differences", columns, sorted(rows, key=lambda row: row[0]), [note], 2)


def _labels(members: list[SearScores]) -> dict[str, str]:
    """The model is left out where all share one, and the folder added where methods are alike."""
    one_model = len({scores.method["model"] for scores in members} - {None}) == 1
    plain = [describe(s.method | ({"model": None} if one_model else {})) for s in members]
    return {
        scores.run: label if plain.count(label) == 1 else f"{label} ({scores.run})"
        for scores, label in zip(members, plain, strict=True)
    }


def _difference(difference: Difference | None, figure: str) -> str:
    if difference is None:
        return MISSING
    scale, digits = (1, 2) if figure == "ref_g" else (100, 1)
    interval = difference.interval
    value, low, high = (
        f"{scale * x:+z.{digits}f}" for x in (difference.value, interval.low, interval.high)
    )
    return f"{value} [{low}, {high}]{'*' if interval.low > 0 or interval.high < 0 else ''}"
