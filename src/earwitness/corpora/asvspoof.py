"""The protocol files of ASVspoof 2019, ASVspoof 2021 and ASVspoof 5."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from earwitness.base.tables import Sheet
from earwitness.corpora.labels import label_column
from earwitness.corpora.listing import Listing
from earwitness.corpora.partitions import partition_role
from earwitness.corpora.paths import joined, locate

_ROLE_OF_LETTER = {"T": "train", "D": "dev", "E": "eval"}


def protocol_columns(sheet: Sheet, fields: str) -> dict[str, pa.Array]:
    """Name the columns of a protocol. ``_`` skips a column, and a cell of ``-`` is empty."""
    columns = {}
    for field, name in zip(fields.split(), sheet.columns, strict=False):
        if field == "label":
            sheet.text(name)
            columns[field] = label_column(sheet, name)
        elif field == "file_id":
            columns[field] = sheet.text(name)
        elif field != "_":
            dash = pc.equal(cells := sheet.columns[name], "-")
            columns[field] = pc.if_else(dash, None, cells) if dash.true_count else cells
    return columns


def protocol_role(sheet: Sheet, ids: pa.Array) -> str | None:
    """The partition that all the ids spell with T, D or E, or else the one in the file's name."""
    letter = re.search(r"(?:^|_)([TDE])_", ids[0].as_py())
    if letter and pc.match_substring(ids, f"{letter[1]}_").false_count == 0:
        return _ROLE_OF_LETTER[letter[1]]
    return partition_role(sheet.path.name)


def read_2019(sheet: Sheet) -> Listing:
    """A countermeasure protocol of ASVspoof 2019 LA. It may mix the partitions."""
    columns = protocol_columns(sheet, "speaker file_id _ attack label")
    ids = columns["file_id"]
    names = joined(ids, ".flac")
    named = partition_role(sheet.path.name) or "eval"
    roles = pa.repeat(named, len(ids))
    for letter, role in _ROLE_OF_LETTER.items():
        roles = pc.if_else(pc.starts_with(ids, f"LA_{letter}_"), role, roles)
    paths = names
    for role in roles.unique().to_pylist():
        flac = f"ASVspoof2019_LA_{role}/flac"
        places = locate(sheet.path, names, f"../{flac}", flac, f"LA/{flac}", f"../LA/{flac}")
        paths = pc.if_else(pc.equal(roles, role), places, paths)
    columns |= {
        "path": paths,
        "audio_path": joined("data/LA/ASVspoof2019_LA_", roles, "/flac/", names),
        "partition": joined("19LA_", roles),
    }
    return Listing("ASVspoof 2019 LA", columns, sheet)
