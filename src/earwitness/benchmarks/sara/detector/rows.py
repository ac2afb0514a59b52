"""Traces as rows of bits."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from earwitness.base.errors import InputError
from earwitness.benchmarks.sara.aspects import ASPECTS, LABELS
from earwitness.benchmarks.sara.items import Item, read_items
from earwitness.benchmarks.sara.judgements import read_seats
from earwitness.benchmarks.sara.records import CONTROL

Bits: TypeAlias = NDArray[np.bool_]
FeatureSet: TypeAlias = Literal["coherence", "extended"]

VERDICT = "verdict:fake"
_COHERENCE = tuple(f"supports:{aspect}" for aspect in ASPECTS)
FEATURES: dict[FeatureSet, tuple[str, ...]] = {
    "coherence": _COHERENCE,
    "extended": (
        *_COHERENCE,
        *(f"{kind}:{aspect}" for kind in ("opposes", "missing") for aspect in ASPECTS),
        VERDICT,
    ),
}


@dataclass(frozen=True, slots=True)
class Rows:
    """The usable traces of some runs, and how many were left out for each cause."""

    items: list[Item]
    left_out: dict[str, int]
    judges: list[str]

    def bits(self, features: Sequence[str]) -> Bits:
        found = [[bits[name] for name in features] for bits in map(_bits, self.items)]
        return np.array(found, dtype=bool).reshape(len(found), len(features))

    @property
    def is_telling(self) -> Bits:
        """Which traces can show whether an attack is noticed: not controls, nor no-ops."""
        attacked = _attacked(self.items)
        return np.array([_misleading(item, attacked) is None for item in self.items], dtype=bool)

    @property
    def is_attacked(self) -> Bits:
        return np.array([item.clip.attack is not None for item in self.items], dtype=bool)


def read_rows(runs: Sequence[Path], *, to_learn_from: bool) -> Rows:
    """A trace needs a verdict, and a stance for every remark.

    To learn from, a trace counts once however many runs hold it, and clips that would teach
    something other than the attack are left out.
    """
    items, left_out, seen, judges = [], Counter[str](), set(), dict[str, None]()
    for run in runs:
        traces = [item for item in read_items(run) if item.mode == "RSN"]
        if not traces:
            raise InputError(f"{run} has no trace in the mode RSN")
        if not (seats := read_seats(run)):
            raise InputError(f"{run} is not judged; run: earwitness sara judge {run}")
        judges |= dict.fromkeys(seat.name for seat in seats)
        attacked = _attacked(traces)
        for item in traces:
            cause = _unusable(item)
            if to_learn_from and cause is None:
                attack = item.clip.attack
                identity = item.key, item.reply.text, attack and attack.op
                cause = "repeated" if identity in seen else _misleading(item, attacked)
                if cause is None:
                    seen.add(identity)
            if cause:
                left_out[cause] += 1
            else:
                items.append(item)
    if not items:
        raise InputError(f"no trace can be used: {describe(left_out)}")
    return Rows(items, dict(left_out), list(judges))


def describe(left_out: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {cause}" for cause, count in sorted(left_out.items()))


def _unusable(item: Item) -> str | None:
    if item.trace.verdict is None:
        return "without a reply" if item.trace.status == "error" else "without a verdict"
    return "not fully judged" if len(item.stances) < len(item.trace.aspects) else None


def _attacked(items: Sequence[Item]) -> set[str | None]:
    return {item.clip.original for item in items if item.clip.attack and not item.clip.attack.no_op}


def _misleading(item: Item, attacked: set[str | None]) -> str | None:
    if attack := item.clip.attack:
        if attack.family == CONTROL:
            return "of the random-word control"
        return "that the attack did not change" if attack.no_op else None
    is_spare = item.clip.voice is not None and item.clip.clip_id not in attacked
    return "synthesised but never attacked" if is_spare else None


def _bits(item: Item) -> dict[str, bool]:
    verdict = item.trace.verdict
    bits = {VERDICT: verdict == "fake"}
    for aspect in ASPECTS:
        stance = item.stances.get(aspect)
        bits[f"supports:{aspect}"] = stance == verdict
        bits[f"opposes:{aspect}"] = stance in LABELS and stance != verdict
        bits[f"missing:{aspect}"] = aspect not in item.trace.aspects
    return bits
