"""How well some probabilities of an attack tell the attacked rows from the clean."""

from collections.abc import Sequence
from dataclasses import dataclass

from earwitness.benchmarks.sara.detector.model import THRESHOLD
from earwitness.benchmarks.sara.detector.rows import Bits
from earwitness.benchmarks.sara.scoring.resampling import Counts, Rate, Resampler, Shift, rates_of
from earwitness.metrics import Interval, auc, bootstrap_interval
from earwitness.metrics.curve import Floats


@dataclass(frozen=True, slots=True, kw_only=True)
class Performance:
    """``always_attacked_f1`` among the ``rates`` is the floor that ``f1_over_floor`` is above."""

    rows: int
    rates: dict[str, Rate]
    f1_over_floor: Shift
    auroc: float | None
    auroc_interval: Interval | None


def performance(
    p_attack: Floats,
    is_attacked: Bits,
    sources: Sequence[str],
    resampler: Resampler,
    *,
    seed: int | None = None,
) -> Performance:
    """With a ``seed``, the AUROC gets an interval too, which takes longer."""
    is_flagged = p_attack >= THRESHOLD
    hits, attacked = is_flagged & is_attacked, is_attacked.astype(int)
    counts: dict[str, Counts] = {
        "precision": (hits, is_flagged),
        "recall": (hits, is_attacked),
        "f1": (2 * hits, attacked + is_flagged),
        "false_alarms": (is_flagged & ~is_attacked, ~is_attacked),
        "always_attacked_f1": (2 * attacked, attacked + 1),
    }
    rates = resampler.rates(sources, counts)
    auroc, interval = _auroc(p_attack, is_attacked), None
    if auroc is not None and seed is not None:
        interval = bootstrap_interval(
            lambda drawn: _auroc(p_attack[drawn], is_attacked[drawn]),
            len(sources),
            clusters=sources,
            seed=seed,
        )
    return Performance(
        rows=len(sources),
        rates=rates_of(rates),
        f1_over_floor=rates["f1"] - rates["always_attacked_f1"],
        auroc=auroc,
        auroc_interval=interval,
    )


def _auroc(p_attack: Floats, is_attacked: Bits) -> float | None:
    if is_attacked.all() or not is_attacked.any():
        return None
    return auc(p_attack, is_spoof=is_attacked)
