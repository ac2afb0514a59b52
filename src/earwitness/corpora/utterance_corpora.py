"""Corpora with one label for each clip: In-the-Wild, CtrSVDD and SpoofCeleb."""

from dataclasses import replace

import pyarrow.compute as pc

from earwitness.base.tables import Sheet
from earwitness.corpora.listing import Listing
from earwitness.corpora.manifest import read_manifest
from earwitness.corpora.partitions import partition_role
from earwitness.corpora.paths import joined, locate, portable
from earwitness.corpora.protocol import audio_columns, protocol_columns, protocol_role


def read_in_the_wild(sheet: Sheet) -> Listing:
    """``meta.csv``, which lies among the audio or, in some copies, beside its folder."""
    listing = read_manifest(sheet)
    paths = locate(sheet.path, listing.columns["audio_path"], ".", "release_in_the_wild")
    return replace(listing, name="In-the-Wild", columns={**listing.columns, "path": paths})


def read_ctrsvdd(sheet: Sheet) -> Listing:
    """``train.txt``, ``dev.txt`` or ``test.txt``."""
    columns = protocol_columns(sheet, "source speaker file_id _ attack label")
    partition = protocol_role(sheet, columns["file_id"]).replace("eval", "test")
    folder = f"{partition}_set"
    names = joined(columns["file_id"], ".flac")
    columns |= audio_columns(sheet, names, usual=folder, near=[folder, f"../{folder}"])
    notes = []
    if pc.equal(columns["attack"], "A14").true_count:
        notes.append(
            "includes attack A14 and every source; published CtrSVDD results leave out A14, "
            "and some leave out the source acesinger"
        )
    return Listing("CtrSVDD", columns | {"partition": partition}, sheet, notes)


def read_spoofceleb(sheet: Sheet) -> Listing:
    """A table in ``metadata``. Attacks reuse the names of files, so a clip's id is its path."""
    role = partition_role(sheet.path.name)
    partition = {"train": "train", "dev": "development", "eval": "evaluation"}[role or "eval"]
    files, attacks = portable(sheet.text("file")), pc.utf8_lower(sheet.text("attack"))
    folder = f"flac/{partition}"
    columns = {
        "file_id": files,
        **audio_columns(sheet, files, usual=folder, near=[f"../{folder}", folder]),
        "label": pc.if_else(pc.equal(attacks, "a00"), "bonafide", "spoof"),
        "attack": attacks,
        "speaker": sheet.columns["speaker"],
        "partition": partition if role else None,
    }
    return Listing("SpoofCeleb", columns, sheet)
