"""The protocol files of ASVspoof 2019, ASVspoof 2021 and ASVspoof 5."""

import pyarrow as pa
import pyarrow.compute as pc

from earwitness.base.tables import Sheet
from earwitness.corpora.listing import Listing
from earwitness.corpora.paths import joined, locate
from earwitness.corpora.protocol import (
    ROLE_OF_LETTER,
    audio_columns,
    protocol_columns,
    protocol_role,
)

FIELDS_2019 = "speaker file_id _ attack label"
_FIELDS_2021_LA = "speaker file_id codec transmission attack label trim phase"
_FIELDS_2021_DF = (
    "speaker file_id codec source attack label trim phase vocoder task team gender_pair language"
)
_FIELDS_5 = "speaker file_id gender codec codec_quality uncoded_id attack_condition attack label"
_FIELDS_5_CHALLENGE = "speaker file_id gender codec attack label"


def read_2019(sheet: Sheet) -> Listing:
    """A countermeasure protocol of ASVspoof 2019 LA. It may mix the partitions."""
    columns = protocol_columns(sheet, FIELDS_2019)
    ids = columns["file_id"]
    names = joined(ids, ".flac")
    roles = pa.repeat(protocol_role(sheet, ids), len(ids))
    for letter, role in ROLE_OF_LETTER.items():
        if (spelt := pc.starts_with(ids, f"LA_{letter}_")).true_count:
            roles = pc.if_else(spelt, role, roles)
    paths = None
    for role in roles.unique().to_pylist():
        flac = f"ASVspoof2019_LA_{role}/flac"
        places = locate(sheet.path, names, f"../{flac}", flac, f"LA/{flac}", f"../LA/{flac}")
        paths = places if paths is None else pc.if_else(pc.equal(roles, role), places, paths)
    columns |= {
        "path": paths,
        "audio_path": joined("data/LA/ASVspoof2019_LA_", roles, "/flac/", names),
        "partition": joined("19LA_", roles),
    }
    return Listing("ASVspoof 2019 LA", columns, sheet)


def read_2021(sheet: Sheet) -> Listing:
    """A key of ASVspoof 2021 LA or DF, or the list of ids that comes with the audio."""
    is_key = len(sheet.columns) > 1
    track = "DF" if sheet.text("2" if is_key else "1")[0].as_py().startswith("DF") else "LA"
    fields = _FIELDS_2021_DF if track == "DF" else _FIELDS_2021_LA
    columns = protocol_columns(sheet, fields if is_key else "file_id")
    flac = f"ASVspoof2021_{track}_eval/flac"
    # The key lies up to four folders down from the audio, which comes in several archives.
    near = [
        f"{'../' * up}{part}{flac}" for up in (3, 0, 1, 2, 4) for part in ("", "ASVspoof2021*/")
    ]
    columns |= audio_columns(sheet, joined(columns["file_id"], ".flac"), usual=flac, near=near)
    notes = []
    if is_key:
        phases = pc.utf8_lower(columns["phase"])
        columns["phase"] = pc.if_else(pc.equal(phases, "hidden_track"), "hidden", phases)
    else:
        notes.append(
            f"{sheet.path.name} has no labels or phases; for those, give "
            f"keys/{track}/CM/trial_metadata.txt, or a folder that holds both keys and audio"
        )
    return Listing(
        "ASVspoof 2021",
        columns | {"partition": f"21{track}_eval"},
        sheet,
        notes,
        default_phase="eval" if is_key else None,
    )


def read_5(sheet: Sheet) -> Listing:
    """A track 1 protocol of ASVspoof 5, as released or as used during the challenge."""
    columns = protocol_columns(sheet, _FIELDS_5 if len(sheet.columns) > 6 else _FIELDS_5_CHALLENGE)
    role = protocol_role(sheet, columns["file_id"])
    flac = {"train": "flac_T", "dev": "flac_D", "eval": "flac_E_eval"}[role]
    names = [flac, "flac_E"] if role == "eval" else [flac]
    near = [f"{place}{name}" for name in names for place in ("", "../", "*/", "../*/")]
    columns |= audio_columns(sheet, joined(columns["file_id"], ".flac"), usual=flac, near=near)
    # Uncoded trials are a condition of their own, named as in ASVspoof 2021.
    columns |= {"codec": columns["codec"].fill_null("none"), "partition": f"ASV5_{role}"}
    return Listing("ASVspoof 5", columns, sheet)
