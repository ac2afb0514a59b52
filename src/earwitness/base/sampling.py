"""Subsets that keep every group, in proportion."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from random import Random


def stratified_indices(
    strata: Sequence[tuple[Hashable, ...]], *, size: int, seed: int
) -> list[int]:
    """The sorted indices of ``size`` items, or of all if there are no more.

    An item's stratum is a path, such as (partition, label, attack). Every group gets one item
    before any gets a second, the broadest groups first, and the rest go in proportion.

    >>> strata = [("real", None)] * 80 + [("fake", "A")] * 19 + [("fake", "B")]
    >>> sorted(strata[index][1] or "-" for index in stratified_indices(strata, size=6, seed=0))
    ['-', '-', '-', '-', 'A', 'B']
    """
    shuffled = list(range(len(strata)))
    Random(seed).shuffle(shuffled)
    groups: defaultdict[tuple[Hashable, ...], list[int]] = defaultdict(list)
    for index in shuffled:
        groups[strata[index]].append(index)

    seen: set[tuple[Hashable, ...]] = set()
    priorities: list[tuple[float, int]] = []
    for path, members in sorted(groups.items(), key=lambda group: -len(group[1])):
        prefixes = [path[:depth] for depth in range(1, len(path) + 1)]
        priorities.append((-sum(prefix not in seen for prefix in prefixes), members[0]))
        seen.update(prefixes)
        priorities += [((n + 0.5) / len(members), members[n]) for n in range(1, len(members))]
    return sorted(index for _, index in sorted(priorities, key=lambda pair: pair[0])[:size])
