"""Segment labels: the stretches of a clip that are spoofed."""

from collections.abc import Iterable

import msgspec
import pyarrow as pa

from earwitness.base.errors import InputError
from earwitness.base.tables import Sheet, quoted
from earwitness.corpora.corpus import Regions

_PAIRS = msgspec.json.Decoder(list[float | tuple[float, float]], strict=False)


def merged(regions: Iterable[tuple[float, float]], *, place: str) -> Regions:
    """Regions in order, with those that touch or overlap made one.

    >>> merged([(2.0, 3.0), (0.0, 1.0), (1.0, 1.5)], place="an example")
    ((0.0, 1.5), (2.0, 3.0))
    """
    result: list[tuple[float, float]] = []
    for start, end in sorted(regions):
        if not 0 <= start <= end < float("inf"):
            raise InputError(
                f"{place}: a region runs from {start} to {end} s; expected 0 ≤ start ≤ end"
            )
        if result and start <= result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        elif start < end:
            result.append((start, end))
    return tuple(result)


def region_column(sheet: Sheet, name: str, ids: pa.Array) -> dict[str, Regions]:
    """Read cells that hold one ``[start, end]`` or a list of them. An empty cell is unknown."""
    cells = zip(ids.to_pylist(), sheet.columns[name].to_pylist(), strict=True)
    return {
        file_id: _parse_pairs(text, place=sheet.place(row))
        for row, (file_id, text) in enumerate(cells)
        if text is not None
    }


def _parse_pairs(text: str, *, place: str) -> Regions:
    try:
        items = _PAIRS.decode(text.replace("(", "[").replace(")", "]"))
        nested = all(isinstance(item, tuple) for item in items)
        pairs = msgspec.convert(items if nested else [items], list[tuple[float, float]])
    except msgspec.DecodeError as error:
        raise InputError(
            f"{place}: the regions are {quoted(text)}; "
            "expected seconds, like [[0.5, 1.2], [3.0, 3.4]]"
        ) from error
    return merged(pairs, place=place)
