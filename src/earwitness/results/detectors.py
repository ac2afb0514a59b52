"""Detectors side by side: each on each corpus, under attack, and in size and speed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from earwitness.base.faults import Fault
from earwitness.metrics.bootstrap import generator
from earwitness.results.estimates import Estimate, documented
from earwitness.results.measured import Measured, read_measured
from earwitness.results.published import Entry, load_published
from earwitness.results.remarks import Remarks

FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class DetectorComparison:
    """A *system* is a detector with particular weights and options.

    Attributes
    ----------
    runs
        Each with the name of its system.
    eers
        By system, then by corpus.
    gaps
        The same, less the system's EER on the first of ``corpora``.
    published
        What others report for these architectures. It enters no measured figure.
    """

    runs: list[tuple[str, Measured]]
    corpora: list[str]
    eers: dict[str, dict[str, Estimate]]
    gaps: dict[str, dict[str, Estimate]]
    published: list[Entry]
    notes: list[str]
    faults: list[Fault]

    def document(self) -> dict[str, Any]:
        sources = load_published().sources
        return {
            "format_version": FORMAT_VERSION,
            "measured": [{"system": system, **run.document()} for system, run in self.runs],
            "gaps": [
                {"system": system, "corpus": corpus, "baseline": self.corpora[0]}
                | documented(gap=gap)
                for system, gaps in self.gaps.items()
                for corpus, gap in gaps.items()
            ],
            "published": [
                msgspec.structs.asdict(entry) | {"gap": entry.gap, "source": sources[entry.source]}
                for entry in self.published
            ],
            "notes": self.notes,
            "faults": self.faults,
        }


def compare_detectors(folders: Sequence[Path], seed: int = 0) -> DetectorComparison:
    """Compare ``detect`` and ``stress`` runs. With none, list all the published figures."""
    remarks = Remarks()
    distinct = {folder.resolve(): folder for folder in folders}.values()
    # A gap's interval needs independent resamples of its two corpora.
    seeds = generator(seed).integers(2**32, size=len(distinct)).tolist()
    measured = [read_measured(*each, remarks) for each in zip(distinct, seeds, strict=True)]
    runs = list(zip(_system_names(measured), measured, strict=True))
    corpora = list(dict.fromkeys(run.corpus for run in measured))
    eers = _eers(runs, remarks)
    ours = {run.detector for run in measured}
    return DetectorComparison(
        runs=runs,
        corpora=corpora,
        eers=eers,
        gaps={
            system: {name: eer - row[corpora[0]] for name, eer in row.items() if name != corpora[0]}
            for system, row in eers.items()
            if corpora[0] in row and len(row) > 1
        },
        published=[each for each in load_published().entries if not ours or each.detector in ours],
        notes=remarks.notes,
        faults=remarks.faults,
    )


def _system_names(runs: Sequence[Measured]) -> list[str]:
    """The detector's name, and where systems share it, their checkpoints or their first runs."""
    first = {run.identity: run for run in reversed(runs)}
    names = {}
    for identity, run in first.items():
        others = [one for one in first.values() if one.detector == run.detector and one is not run]
        is_telling = all(one.checkpoint != run.checkpoint for one in others)
        mark = run.checkpoint if run.checkpoint and is_telling else run.run
        names[identity] = f"{run.detector} ({mark})" if others else run.detector
    return [names[run.identity] for run in runs]


def _eers(runs: Sequence[tuple[str, Measured]], remarks: Remarks) -> dict[str, dict[str, Estimate]]:
    """Of several runs of a system on a corpus, the one with the most trials stands for it."""
    chosen: dict[str, dict[str, Measured]] = {}
    for system, run in runs:
        row = chosen.setdefault(system, {})
        rival = row.setdefault(run.corpus, run)
        if rival.file_ids != run.file_ids:
            row[run.corpus] = max(rival, run, key=lambda one: one.bonafide + one.spoof)
            remarks.note(
                f"{rival.run} and {run.run} score {system} on different clips of {run.corpus}; "
                f"its EER is that of {row[run.corpus].run}"
            )
    for corpus in dict.fromkeys(run.corpus for _, run in runs):
        if len({row[corpus].file_ids for row in chosen.values() if corpus in row}) > 1:
            remarks.note(f"the detectors were not all scored on the same clips of {corpus}")
    return {
        system: {corpus: run.eer for corpus, run in row.items()} for system, row in chosen.items()
    }
