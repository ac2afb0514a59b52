"""Protocols: tables without a header, whose columns are known by position."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from earwitness.base.tables import Sheet
from earwitness.corpora.labels import label_column
from earwitness.corpora.partitions import partition_role
from earwitness.corpora.paths import joined, locate

ROLE_OF_LETTER = {"T": "train", "D": "dev", "E": "eval"}


def with_header(sheet: Sheet, fields: str) -> Sheet:
    """Name the first columns after ``fields``, skipping those named ``_``."""
    pairs = zip(fields.split(), sheet.columns.values(), strict=False)
    return replace(sheet, columns={field: cells for field, cells in pairs if field != "_"})


def protocol_columns(sheet: Sheet, fields: str) -> dict[str, pa.Array]:
    """Like `with_header`, with ids and labels checked, and cells of ``-`` empty."""
    sheet = with_header(sheet, fields)
    columns = {name: _without_dashes(cells) for name, cells in sheet.columns.items()}
    columns["file_id"] = sheet.text("file_id")
    if "label" in columns:
        sheet.text("label")
        columns["label"] = label_column(sheet, "label")
    return columns


def _without_dashes(cells: pa.Array) -> pa.Array:
    dash = pc.equal(cells, "-")
    return pc.if_else(dash, None, cells) if dash.true_count else cells


def protocol_role(sheet: Sheet, ids: pa.Array) -> str:
    """The role that the first id spells with T, D or E, or else the one in the file's name."""
    letter = re.search(r"(?:^|_)([TDE])_", ids[0].as_py())
    return ROLE_OF_LETTER[letter[1]] if letter else partition_role(sheet.path.name) or "eval"


def audio_columns(
    sheet: Sheet, names: pa.Array, *, usual: str, near: Sequence[str]
) -> dict[str, pa.Array]:
    """``audio_path`` in the ``usual`` folder, and ``path`` in a folder ``near`` the protocol."""
    return {"audio_path": joined(f"{usual}/", names), "path": locate(sheet.path, names, *near)}
