"""How far a run's judges can be trusted."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from earwitness.benchmarks.sara.items import Item
from earwitness.benchmarks.sara.judgements import STANCES, Agreement, Seat
from earwitness.metrics.inference import cohen_kappa


@dataclass(frozen=True, slots=True, kw_only=True)
class JudgeScores:
    """``agreements`` are with labelled sentences, and ``between`` with each later judge."""

    name: str
    stances: dict[str, int]
    undecided: int
    agreements: list[Agreement]
    between: dict[str, Agreement]


def score_judges(seats: Sequence[Seat], items: Sequence[Item]) -> list[JudgeScores]:
    cells = [votes for item in items if item.trace.verdict for votes in item.votes.values()]
    between: dict[str, dict[str, Agreement]] = {seat.name: {} for seat in seats}
    for first, second in combinations(between, 2):
        both = [votes for votes in cells if first in votes and second in votes]
        kappa = cohen_kappa([votes[first] for votes in both], [votes[second] for votes in both])
        between[first][second] = Agreement(kappa=kappa, sentences=len(both), sample="this run")
    scores = []
    for seat in seats:
        said = Counter(votes.get(seat.name) for votes in cells)
        scores.append(
            JudgeScores(
                name=seat.name,
                stances={stance: said[stance] for stance in STANCES},
                undecided=said[None],
                agreements=seat.agreements,
                between=between[seat.name],
            )
        )
    return scores
