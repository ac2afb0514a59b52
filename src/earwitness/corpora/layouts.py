"""Recognising a known corpus: a table by what it holds, and a root by the tables under it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyarrow.compute as pc

from earwitness.base.tables import Sheet
from earwitness.corpora import asvspoof, segment_corpora, utterance_corpora
from earwitness.corpora.listing import Listing
from earwitness.corpora.paths import is_audio, walk

_DEEPEST_PROTOCOL = 5
# These hold up to a million files and never a protocol, so they are not listed.
_AUDIO_FOLDER = re.compile(r"flac(_\w+)?|con_wav|conbine|concat_utts|(train|dev|test)_set")

# Protocol files, in order of preference, and a word from the top of those with common names.
_PROTOCOL_FILES = (
    (r"ASVspoof2019\.LA\.cm\.train\.tr[nl]\.txt", ""),
    (r"ASVspoof2019\.LA\.cm\.dev\.trl\.txt", ""),
    (r"ASVspoof2019\.LA\.cm\.eval\.trl\.txt", ""),
    (r"LA/CM/trial_metadata\.txt", ""),
    (r"DF/CM/trial_metadata\.txt", ""),
    (r"(?<!/PA/)CM/trial_metadata\.txt", ""),
    (r"ASVspoof2021\.(LA|DF)\.cm\.eval\.trl\.txt", ""),
    (r"ASVspoof5\.train\.tsv", ""),
    (r"ASVspoof5\.train\.metainfor\.txt", ""),
    (r"ASVspoof5\.dev\.track_1\.tsv", ""),
    (r"ASVspoof5\.dev\.metainfor\.txt", ""),
    (r"ASVspoof5\.eval\.track_1\.tsv", ""),
    (r"release_in_the_wild/meta\.csv", ""),
    *((rf"PartialSpoof\.LA\.cm\.{name}\.trl\.txt", "") for name in ("train", "dev", "eval")),
    *((rf"HAD_{name}_label\.txt", "") for name in ("train", "dev", "test")),
    *((rf"{name}\.txt", "CtrSVDD_") for name in ("train", "dev", "test")),
    *((rf"metadata/{name}\.csv", "/id1") for name in ("train", "development", "evaluation")),
    *((rf"metadata/{name}\.jsonl", "fake_region") for name in ("train", "val", "test")),
)
_PATTERNS = [(re.compile(f"(?i)(?<=/){name}$"), word) for name, word in _PROTOCOL_FILES]


@dataclass(frozen=True, slots=True)
class Survey:
    """The protocol files under a folder, in order of preference, and the folders of audio."""

    protocols: list[Path]
    audio_folders: list[Path]


def survey(root: Path) -> Survey:
    """Look under a folder for the protocol files of known corpora."""
    ranked, audio_folders = [], []
    for folder, folders, files in walk(root):
        audio_folders += [folder / name for name in folders if _AUDIO_FOLDER.fullmatch(name)]
        deep = len(folder.relative_to(root).parts) >= _DEEPEST_PROTOCOL
        folders[:] = [name for name in folders if not (deep or _AUDIO_FOLDER.fullmatch(name))]
        if any(map(is_audio, files)):
            audio_folders.append(folder)
        place = folder.absolute().as_posix()
        for name in files:
            if name.lower().endswith((".txt", ".tsv", ".csv", ".jsonl")):
                rank = _rank(f"{place}/{name}")
                ranked += [] if rank is None else [(rank, folder / name)]
    return Survey([path for _, path in sorted(ranked)], audio_folders)


def _rank(path: str) -> int | None:
    for rank, (pattern, word) in enumerate(_PATTERNS):
        if pattern.search(path):
            with Path(path).open("rb") as file:
                top = file.read(4096).replace(b"\0", b"")
            return rank if word.encode() in top else None
    return None


def known_reader(sheet: Sheet) -> Callable[[Sheet], Listing] | None:
    """The reader of the known corpus that a table belongs to, whatever the file is called."""

    def starts(column: str, pattern: str) -> bool:
        return bool(pc.match_substring_regex(sheet.columns[column][:1], f"^({pattern})").true_count)

    if sheet.has_header:
        names = set(sheet.columns)
        if names == {"file", "speaker", "label"} and sheet.path.name.lower() == "meta.csv":
            is_wild = starts("file", r"\d+\.wav$") and starts("label", "spoof|bona-fide")
            return utterance_corpora.read_in_the_wild if is_wild else None
        if names == {"file", "speaker", "attack"} and starts("file", r"a\d\d[/\\]"):
            return utterance_corpora.read_spoofceleb
        if names - {"semantic_influence"} == {"filename", "fake_region"}:
            is_edit = starts("filename", r"\d+_(modified|original)\.wav$")
            return segment_corpora.read_dailytalkedit if is_edit else None
        return None
    match len(sheet.columns):
        case 1 if starts("1", r"(LA|DF)_E_\d+$"):
            return asvspoof.read_2021
        case 3 if starts("2", r"[\d.]+-[\d.]+-"):
            return segment_corpora.read_had
        case 5 if pc.starts_with(sheet.columns["2"], "CON_").true_count:
            return segment_corpora.read_partialspoof
        case 5 if "partialspoof" in sheet.path.name.lower():
            return segment_corpora.read_partialspoof
        case 5 if starts("2", "LA_") or "asvspoof2019.la" in sheet.path.name.lower():
            return asvspoof.read_2019
        case 6 if starts("3", "CtrSVDD_"):
            return utterance_corpora.read_ctrsvdd
        case 6 | 10 if starts("2", "[TDE]_"):
            return asvspoof.read_5
        case 8 | 13:
            return asvspoof.read_2021
    return None
