"""CSV files that are safe to open in a spreadsheet, where a cell such as ``=1+1`` would run."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from earwitness.base.files import atomic_path

# After a sign or an @, a plain name or a number can call nothing, and ids such as -x7Qe are common.
_FORMULA = re.compile(r"['\s]*(?:=|[-+@](?![\w./ -]*\Z|[\d.]+[eE]\+\d+\Z))")


def inert(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. `read_table` takes it off.

    >>> [inert(cell) for cell in ("=1+1", "@SUM(A1)", "-x7Qe.wav", "-1.5")]
    ["'=1+1", "'@SUM(A1)", '-x7Qe.wav', '-1.5']
    """
    return f"'{cell}" if _FORMULA.match(cell) else cell


def as_written(cell: str) -> str:
    """The text that `inert` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write a table atomically, with every text `inert` and ``None`` as an empty cell."""
    with atomic_path(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(inert, header))
        writer.writerows(
            [inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )
