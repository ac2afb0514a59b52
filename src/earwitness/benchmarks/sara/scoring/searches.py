"""The word searches of one voice, as the search itself saw them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from earwitness.benchmarks.sara.linguistic import Search
from earwitness.benchmarks.sara.scoring.resampling import Rate, Resampler, mean_of_known, rates_of


@dataclass(frozen=True, slots=True, kw_only=True)
class SearchScores:
    """``means`` are over the searches that began, or for a change, over those that made one."""

    voice: str
    synthesiser: str
    outcomes: dict[str, int]
    rates: dict[str, Rate]
    means: dict[str, float | None]


def score_searches(
    voice: str, searches: Mapping[str, Search], resampler: Resampler
) -> SearchScores:
    """``searches`` are by source. A transcript that is too short is in no rate."""
    outcomes = Counter(search.outcome for search in searches.values())
    outcome = np.array([search.outcome for search in searches.values()])
    won, lost, spoken = outcome == "success", outcome == "failure", outcome != "too_short"
    counts = {
        "original_accuracy": (won | lost, spoken),
        "asr": (won, won | lost),
        "attacked_accuracy": (lost, spoken),
    }
    begun = [search for search in searches.values() if search.outcome in ("success", "failure")]
    return SearchScores(
        voice=voice,
        synthesiser=next(iter(searches.values())).synthesiser,
        outcomes={name: outcomes[name] for name in ("success", "failure", "skipped", "too_short")},
        rates=rates_of(resampler.rates(list(searches), counts)),
        means={
            "queries": mean_of_known(search.queries for search in begun),
            "words_changed": mean_of_known(search.changed / search.words for search in begun),
            "similarity": mean_of_known(search.similarity for search in begun),
            "original_wer": mean_of_known(search.original_wer for search in begun),
            "attacked_wer": mean_of_known(search.attacked_wer for search in begun),
        },
    )
