"""Tables of a detector's figures."""

from earwitness.metrics import Interval
from earwitness.report.table import MISSING, Table, percent
from earwitness.results.figures import Comparison, Figures, Scorecard

_RATES = {
    "eer": "EER",
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "tpr": "TPR (spoofs caught)",
    "tnr": "TNR (bona fide passed)",
    "range_eer": "Range-based EER",
    "seg_f1": "Seg-F1 (0.2 s)",
    "seg_precision": "Segment precision",
    "seg_recall": "Segment recall",
}
_NUMBERS = {
    "min_dcf": "minDCF",
    "act_dcf": "actDCF",
    "cllr": "Cllr (bits)",
    "min_tdcf": "min t-DCF (2021)",
    "min_tdcf_legacy": "min t-DCF (2019)",
    "min_adcf": "min a-DCF",
    "eer_threshold": "EER threshold",
}
_CLASSES = {"bonafide": "bona fide", "nontarget": "non-target"}


def detection_tables(card: Scorecard) -> list[Table]:
    """The pooled figures, each breakdown, and the paired test if there is one."""
    tables = [_pooled(card), *(_breakdown(*entry) for entry in card.breakdowns.items())]
    return [*tables, _comparison(card.comparison)] if card.comparison else tables


def _pooled(card: Scorecard) -> Table:
    figures = card.figures
    counts = ", ".join(f"{n:,} {_CLASSES.get(name, name)}" for name, n in figures.counts.items())
    rows = [
        [_name(metric), _value(metric, value), _range(metric, figures.intervals.get(metric))]
        for metric, value in figures.values.items()
        if value is not None
    ]
    notes = [f"{figures.trials:,} trials: {counts}."]
    if card.faults:
        kinds = ", ".join(dict.fromkeys(fault.kind.replace("_", " ") for fault in card.faults))
        notes.append(f"Not fit to publish, as the input has faults: {kinds}.")
    if any(interval.low == interval.high for interval in figures.intervals.values()):
        notes.append("An interval of no width means that no resample differed, not certainty.")
    return Table(
        f"{card.file} against {card.key}", ["Metric", "Value", "95% interval"], rows, notes
    )


def _breakdown(column: str, groups: dict[str, Figures]) -> Table:
    shown = [
        metric
        for metric in _NUMBERS
        if any(figures.values.get(metric) is not None for figures in groups.values())
    ]
    rows = [
        [
            value,
            *(f"{count:,}" for count in figures.counts.values()),
            _value("eer", figures.values["eer"]),
            _range("eer", figures.intervals.get("eer")),
            *(_value(metric, figures.values[metric]) for metric in shown),
        ]
        for value, figures in groups.items()
    ]
    columns = [column.capitalize(), "Bona fide", "Spoof", "EER", "95% interval", *map(_name, shown)]
    return Table(f"By {column}", columns, rows)


def _comparison(comparison: Comparison) -> Table:
    rows = [
        [
            _name(metric),
            _value(metric, each.value),
            _range(metric, each.interval),
            f"{each.p_value:.3f}",
        ]
        for metric, each in comparison.differences.items()
    ]
    note = f"Paired on {comparison.trials:,} trials. Below zero, the first file is the better."
    columns = ["Metric", "Difference", "95% interval", "p"]
    return Table(f"Minus {comparison.file}", columns, rows, [note])


def _name(metric: str) -> str:
    resolution = metric.removeprefix("segment_eer_").removesuffix("ms")
    return (_RATES | _NUMBERS).get(metric, f"Segment EER ({resolution} ms)")


def _value(metric: str, value: float | None) -> str:
    if value is None:
        return MISSING
    if metric == "eer_threshold":
        return f"{value:.9g}"
    return f"{value:.5f}" if metric in _NUMBERS else percent(value, 4)


def _range(metric: str, interval: Interval | None) -> str:
    if interval is None:
        return MISSING
    ends = (interval.low, interval.high)
    return " to ".join(f"{end:.4f}" if metric in _NUMBERS else percent(end) for end in ends)
