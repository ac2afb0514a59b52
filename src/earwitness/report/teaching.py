"""The table of a synthesis of traces."""

from earwitness.benchmarks.sara.aspects import LABELS
from earwitness.benchmarks.sara.teaching import Synthesis
from earwitness.report.table import Table, percent


def synthesis_table(synthesis: Synthesis) -> Table:
    rows = [
        [
            str(one.number),
            one.writer,
            *(f"{one.kept[label]:,} of {one.tried[label]:,}" for label in LABELS),
            percent(one.yields["all"], 1),
            percent(one.duplicate_rate, 1),
            f"{len(one.failed):,}",
        ]
        for one in synthesis.rounds
    ]
    columns = ["round", "writer", "real kept", "fake kept", "yield", "duplicates", "failed"]
    title = f"Traces for {synthesis.traces:,} of {synthesis.clips:,} clips"
    note = "A trace is kept for its verdict, which does not show that its reasons are true."
    return Table(title, columns, rows, [note], text_columns=2)
