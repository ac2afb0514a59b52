"""Finding ids among millions."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

ABSENT = -1

_FEWEST_TO_PACK = 1000


def positions(ids: pa.Array, among: pa.Array) -> NDArray[np.int64]:
    """The first place of each id ``among`` others, or `ABSENT`."""
    if packed := _as_numbers([ids, among]):
        ids, among = map(pa.array, packed)
    return np.array(pc.index_in(ids, among).fill_null(ABSENT), dtype=np.int64)


def repeated_values(cells: pa.Array) -> pa.Array:
    """The values that occur more than once, in order of first appearance."""
    if (packed := _as_numbers([cells])) and np.diff(np.sort(packed[0])).all():
        return pa.array([], pa.string())
    counts = cells.value_counts()
    return counts.field("values").filter(pc.greater(counts.field("counts"), 1))


def _as_numbers(columns: Sequence[pa.Array]) -> list[NDArray[np.uint64]] | None:
    """A number for each id, if all are as long and differ in eight bytes at most.

    Ids such as LA_E_1234567 are so, and numbers are several times faster to match than text.
    """
    matrices = []
    for cells in columns:
        if len(cells) < _FEWEST_TO_PACK or cells.null_count or cells.type != pa.string():
            return None
        whole = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        _, offsets, text = whole.buffers()
        ends = np.frombuffer(offsets, np.int32)[whole.offset :][: len(whole) + 1]
        if np.ptp(np.diff(ends)):
            return None
        matrices.append(np.frombuffer(text, np.uint8)[ends[0] : ends[-1]].reshape(len(whole), -1))
    first = matrices[0][0]
    if any(matrix.shape[1] != len(first) for matrix in matrices):
        return None
    varying = np.flatnonzero(np.any([(matrix != first).any(axis=0) for matrix in matrices], axis=0))
    if not 0 < len(varying) <= 8:
        return None
    eight = np.resize(varying, 8)
    return [matrix.take(eight, axis=1).view(np.uint64)[:, 0] for matrix in matrices]
