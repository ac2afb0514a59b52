"""Every version of every source, as arrays with a row for each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earwitness.detectors.builtin.frames import Array
from earwitness.detectors.builtin.tiles import Cues
from earwitness.training.builtin.examples import Maker, Source

_FOLDS = 6


@dataclass(frozen=True, slots=True)
class Table:
    """The sounds that are not speech come last, and have no row in the encoder's array.

    Attributes
    ----------
    cues
        For each cue, (rows, lengths, measurements).
    seconds
        The length that was pooled, as (rows, lengths).
    group, fold
        A group is a source or a speaker, with all that was made from it. It lies in one fold.
    """

    cues: Cues
    seconds: Array
    kind: Array
    is_clean: Array
    group: Array
    fold: Array


def read_table(maker: Maker, sources: Sequence[Source]) -> Table:
    folds, rows, groups = deal_folds(sources), [], []
    parts: dict[str, list[Array]] = {}
    for source in sorted(sources, key=lambda source: source.kind == "other"):
        found, cues = maker.read(source)
        rows += found
        groups += [source.group] * len(found)
        for cue, values in cues.items():
            parts.setdefault(cue, []).append(values)
    return Table(
        cues={cue: np.concatenate(parts.pop(cue)) for cue in list(parts)},
        seconds=np.array([row.seconds for row in rows]),
        kind=np.array([row.kind for row in rows]),
        is_clean=np.array([row.is_clean for row in rows]),
        group=np.array(groups),
        fold=np.array([folds.get(group, -1) for group in groups]),
    )


def deal_folds(sources: Sequence[Source]) -> dict[str, int]:
    """The largest group first, each to the fold that is shortest of what it holds."""
    sizes: dict[str, Array] = {}
    for source in sources:
        if source.path:
            sizes.setdefault(source.group, np.zeros(2))[int(source.kind == "spoof")] += 1
    held, folds = np.zeros((min(_FOLDS, len(sizes)), 2)), {}
    for group in sorted(sizes, key=lambda group: (-sizes[group].sum(), group)):
        folds[group] = int(np.lexsort((held.sum(axis=1), held @ sizes[group]))[0])
        held[folds[group]] += sizes[group]
    return folds
