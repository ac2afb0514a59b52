"""Corpora in which only part of a clip is spoofed: PartialSpoof, HAD and DailyTalkEdit."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from earwitness.base.errors import InputError
from earwitness.base.tables import Sheet
from earwitness.corpora.asvspoof import FIELDS_2019
from earwitness.corpora.corpus import Regions
from earwitness.corpora.frame_labels import read_frame_labels
from earwitness.corpora.labels import label_column
from earwitness.corpora.listing import Listing
from earwitness.corpora.partitions import partition_role
from earwitness.corpora.paths import ids_from_paths, joined
from earwitness.corpora.protocol import (
    audio_columns,
    protocol_columns,
    protocol_role,
    with_header,
)
from earwitness.corpora.regions import merged, region_column

_HAD_SEGMENT = re.compile(r"(\d+(?:\.\d+)?)-(\d+(?:\.\d+)?)-([TF])")


def read_partialspoof(sheet: Sheet) -> Listing:
    """A countermeasure protocol, with the finest segment labels that lie near it."""
    columns = protocol_columns(sheet, FIELDS_2019)
    role = protocol_role(sheet, columns["file_id"])
    folder = f"{role}/con_wav"
    roots = ("../../", "", "../")
    names = joined(columns["file_id"], ".wav")
    near = [root + folder for root in roots]
    columns |= audio_columns(sheet, names, usual=f"database/{folder}", near=near)
    files = {
        float(match[1]): file
        for root in reversed(roots)
        for file in sheet.path.absolute().parent.glob(f"{root}segment_labels/*.npy")
        if (match := re.fullmatch(rf"{role}_seglab_(0\.0*[1-9]\d*)\.npy", file.name))
    }
    note, load = f"{role} has no segment labels: no segment_labels/{role}_seglab_*.npy", None
    if files:
        frame_s = min(files)
        note = f"the segment labels of {role} are from {files[frame_s].name}"
        load = partial(read_frame_labels, files[frame_s].resolve(), frame_s=frame_s)
    return Listing("PartialSpoof", columns | {"partition": role}, sheet, [note], load)


def read_had(sheet: Sheet) -> Listing:
    """``HAD_<set>_label.txt``, in which 0 marks a spoof."""
    sheet = with_header(sheet, "file_id segments label")
    ids = sheet.text("file_id")
    role = partition_role(ids[0].as_py()) or protocol_role(sheet, ids)
    partition = role.replace("eval", "test")
    home, folders = f"HAD_{partition}", ["test" if role == "eval" else "conbine", "*/conbine"]
    near = [f"{place}{folder}" for place in ("", f"{home}/") for folder in [*folders, partition]]
    labels = label_column(sheet, "label", spoof_label=0)
    rows = zip(ids.to_pylist(), sheet.text("segments").to_pylist(), strict=True)
    regions = {
        file_id: _had_regions(text, place=sheet.place(row))
        for row, (file_id, text) in enumerate(rows)
    }
    columns = {
        "file_id": ids,
        **audio_columns(sheet, joined(ids, ".wav"), usual=f"{home}/{folders[0]}", near=near),
        "label": labels,
        "partition": partition,
    }
    return Listing("HAD", columns, sheet, load_regions=regions.copy)


def _had_regions(text: str, *, place: str) -> Regions:
    spoofed = []
    for segment in text.split("/"):
        match = _HAD_SEGMENT.fullmatch(segment.upper())
        if match is None:
            raise InputError(f'{place}: a segment is "{segment}"; expected the form 1.26-2.12-F')
        if match[3] == "F":
            spoofed.append((float(match[1]), float(match[2])))
    return merged(spoofed, place=place)


def read_dailytalkedit(sheet: Sheet) -> Listing:
    """A table in ``metadata``. It lists the edited dialogues; their originals are added."""
    listed = sheet.text("filename")
    regions = region_column(sheet, "fake_region", ids_from_paths(listed))
    implied = pc.replace_substring(listed, "_modified", "_original")
    originals = implied.filter(pc.invert(pc.is_in(implied, listed)))
    names = pa.concat_arrays([listed, originals])
    is_original = pc.match_substring(names, "_original")
    ids = ids_from_paths(names)
    regions |= dict.fromkeys(ids.filter(is_original).to_pylist(), ())
    source_rows = np.r_[: len(listed), pc.index_in(originals, implied).to_numpy()]
    role = partition_role(sheet.path.name)
    columns = {
        "file_id": ids,
        **audio_columns(sheet, names, usual="concat_utts", near=["../concat_utts", "concat_utts"]),
        "label": pc.if_else(is_original, "bonafide", "spoof"),
        "partition": role and {"train": "train", "dev": "val", "eval": "test"}[role],
    }
    if "semantic_influence" in sheet.columns:
        influence = sheet.columns["semantic_influence"].take(source_rows)
        columns["semantic_influence"] = pc.if_else(is_original, None, influence)
    origin = replace(sheet, columns={}, lines=sheet.lines[source_rows])
    return Listing("DailyTalkEdit", columns, origin, load_regions=regions.copy)
