"""Tables that compare detectors. Measured and published figures never share one."""

from collections.abc import Mapping, Sequence

from earwitness.report.estimates import NO_WIDTH, rate_with_interval
from earwitness.report.table import MISSING, Table, percent
from earwitness.results.detectors import DetectorComparison
from earwitness.results.estimates import Estimate
from earwitness.results.published import FIELD, LABORATORY, Entry, load_published


def comparison_tables(comparison: DetectorComparison) -> list[Table]:
    """Each table that has something to show."""
    notes = [NO_WIDTH]
    if comparison.faults:
        notes.append("Not fit to publish, as some of the runs have faults.")
    tables = [_grid("Measured EER", comparison.eers, comparison.corpora, notes)]
    if comparison.gaps:
        baseline, *others = comparison.corpora
        note = f"The EER on each corpus minus that on {baseline}, in percentage points."
        tables.append(_grid("Measured generalisation gap", comparison.gaps, others, [note]))
    tables += [_attacked(comparison), _runs(comparison), _published(comparison.published)]
    return [table for table in tables if table.rows]


def _grid(
    title: str,
    cells: Mapping[str, Mapping[str, Estimate]],
    corpora: Sequence[str],
    notes: Sequence[str],
) -> Table:
    rows = [
        [system, *(rate_with_interval(row.get(corpus), 2) for corpus in corpora)]
        for system, row in cells.items()
    ]
    return Table(title, ["Detector", *corpora], rows, notes)


def _attacked(comparison: DetectorComparison) -> Table:
    """A row for each epsilon, since a sweep has more of them than a page has room for."""
    rows = [
        [system, run.corpus, run.attack or "", f"{epsilon:g}", rate_with_interval(accuracy)]
        for system, run in comparison.runs
        for epsilon, accuracy in run.accuracy_by_epsilon.items()
    ]
    return Table(
        "Measured accuracy under PGD",
        ["Detector", "Corpus", "Attack", "Epsilon", "Balanced accuracy"],
        rows,
        ["At the clean EER threshold. Epsilon is the largest change of a sample; full scale is 1."],
        text_columns=3,
    )


def _runs(comparison: DetectorComparison) -> Table:
    rows = [
        [
            run.run,
            system,
            run.corpus,
            f"{run.bonafide:,}",
            f"{run.spoof:,}",
            _count(run.parameters),
            MISSING if run.real_time_factor is None else f"{run.real_time_factor:.3g}",
            run.device or MISSING,
        ]
        for system, run in comparison.runs
    ]
    return Table(
        "Measured size and speed",
        [
            *("Run", "Detector", "Corpus", "Bona fide", "Spoof"),
            *("Parameters", "Real-time factor", "Device"),
        ],
        rows,
        ["The real-time factor is a worker's seconds per second of audio, in a detect run."],
        text_columns=3,
    )


def _published(entries: Sequence[Entry]) -> Table:
    sources = load_published().sources
    cited = list(dict.fromkeys(entry.source for entry in entries))
    corpora = sorted({corpus for entry in entries for corpus in entry.eer})
    rows = [
        [
            entry.system,
            f"[{cited.index(entry.source) + 1}]" + " secondary" * sources[entry.source].secondary,
            *(percent(entry.eer.get(corpus)) for corpus in corpora),
            percent(entry.gap),
            _count(entry.parameters),
        ]
        for entry in entries
    ]
    notes = [
        "These are other people's figures for their own weights, on whole evaluation sets. "
        f"Protocols differ, so compare within one source. The gap is {FIELD} minus {LABORATORY}. "
        "A secondary figure was taken at second hand, and not checked against the authors' own.",
        *(f"[{number}] {sources[key].citation}." for number, key in enumerate(cited, start=1)),
        *(f"{entry.system}: {entry.note}." for entry in entries if entry.note),
    ]
    columns = ["System", "Source", *corpora, "Gap", "Parameters"]
    return Table("Published EER, not measured here", columns, rows, notes, text_columns=2)


def _count(number: int | None) -> str:
    if number is None:
        return MISSING
    scale, unit = (1e6, "M") if number >= 1e6 else (1e3, "k")
    return f"{number / scale:,.1f} {unit}"
