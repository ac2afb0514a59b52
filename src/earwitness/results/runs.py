"""Scoring and comparing runs, by the kind that their ``run.json`` names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from earwitness.base.errors import InputError
from earwitness.base.faults import Fault
from earwitness.benchmarks.sear import scoring as sear
from earwitness.results.detectors import compare_detectors
from earwitness.results.stress import score_stress
from earwitness.runs import read_header


class Result(Protocol):
    """Figures, with notes on how the input was read and the faults that spoil them."""

    @property
    def notes(self) -> Sequence[str]: ...

    @property
    def faults(self) -> Sequence[Fault]: ...

    def document(self) -> dict[str, Any]:
        """The object that ``--json`` prints."""
        ...


@dataclass(frozen=True, slots=True, kw_only=True)
class _Kind:
    """Both functions take the seed last. Kinds that share ``compare`` can be compared together.

    A kind without ``score`` holds a score file, which `score_file` reads.
    """

    score: Callable[[Path, int], Result] | None
    compare: Callable[[Sequence[Path], int], Result]


_KINDS: dict[str, _Kind] = {
    "detect": _Kind(score=None, compare=compare_detectors),
    "sear": _Kind(score=sear.score, compare=sear.compare),
    "stress": _Kind(score=score_stress, compare=compare_detectors),
}


def scores_itself(source: Path) -> bool:
    """Whether ``source`` is a run for `score_run`, which needs no key."""
    return (source / "run.json").is_file() and _kind(source).score is not None


def score_run(folder: Path, *, seed: int = 0) -> Result:
    """The figures of a run, from its log alone."""
    if (score := _kind(folder).score) is None:
        raise InputError(f"{folder} holds a score file; score it against a key")
    return score(folder, seed)


def compare_runs(folders: Sequence[Path], *, seed: int = 0) -> Result:
    """Set runs of one family side by side. With no runs, list detectors' published figures."""
    if not folders:
        return compare_detectors(folders, seed)
    first, compare = folders[0], _kind(folders[0]).compare
    for other in folders[1:]:
        if _kind(other).compare is not compare:
            raise InputError(
                f"{first} is a {read_header(first).kind} run and {other} a "
                f"{read_header(other).kind} run; they cannot be compared"
            )
    return compare(folders, seed)


def _kind(folder: Path) -> _Kind:
    if (name := read_header(folder).kind) not in _KINDS:
        raise InputError(f'{folder} is a run of kind "{name}"; expected {" or ".join(_KINDS)}')
    return _KINDS[name]
